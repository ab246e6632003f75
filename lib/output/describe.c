/* The schema as JSON: as a listing, and as a JSON Schema. */
#include <inttypes.h>

#include "output/write.h"
#include "query/query.h"

static const char *json_type(enum isotop_type type)
{
	if (type == ISOTOP_TYPE_STRING)
		return "string";
	if (type == ISOTOP_TYPE_BOOL)
		return "boolean";
	return type == ISOTOP_TYPE_DOUBLE ? "number" : "integer";
}

static void open_object(struct buffer *out, const char *name, const char *description)
{
	write_json_item(out);
	buffer_add(out, "{");
	write_json_text(out, "name", name);
	write_json_text(out, "description", description);
}

static void list_source_of(struct buffer *out, const struct isotop_table *holder)
{
	const struct isotop_source *source = isotop_table_source(holder);

	if (source)
		write_json_text(out, "source", source->name);
	else
		buffer_add(out, ",\"source\":null");
}

static void list_table(struct buffer *out, const struct isotop_table *table)
{
	const struct isotop_column *column;

	open_object(out, table->name, table->description);
	list_source_of(out, table);
	buffer_add(out, ",\"keys\":[");
	for (const struct isotop_column *const *key = table->layout->keys; *key; key++) {
		write_json_item(out);
		write_json_string(out, (*key)->name);
	}
	buffer_add(out, "],\"columns\":[");
	for (size_t i = 0; (column = isotop_table_column(table, i)); i++) {
		open_object(out, column->name, column->description);
		write_json_text(out, "type", json_type(column->type));
		write_json_text(out, "unit", column->unit);
		write_json_text(out, "state", column->state);
		list_source_of(out, column->holder);
		buffer_format(out, ",\"counter\":%s,\"adds_up\":%s}",
			      column->flags & ISOTOP_COUNTER ? "true" : "false",
			      column_adds_up(column) ? "true" : "false");
	}
	buffer_add(out, "]}");
}

int isotop_schema_to_json(const struct isotop_schema *schema, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct isotop_source *source;
	const struct isotop_table *table;
	const struct isotop_option *option;

	buffer_add(&text, "{\"sources\":[");
	for (size_t i = 0; (source = isotop_schema_source(schema, i)); i++) {
		open_object(&text, source->name, source->description);
		buffer_format(&text, ",\"on_by_default\":%s}",
			      source->flags & ISOTOP_ON_BY_DEFAULT ? "true" : "false");
	}
	buffer_add(&text, "],\"tables\":[");
	for (size_t i = 0; (table = isotop_schema_table(schema, i)); i++)
		list_table(&text, table);
	buffer_add(&text, "],\"options\":[");
	for (size_t i = 0; (option = isotop_schema_option(schema, i)); i++) {
		open_object(&text, option->name, option->description);
		write_json_text(&text, "default", option->default_value);
		if (option->maximum > option->minimum)
			buffer_format(&text, ",\"minimum\":%" PRId64 ",\"maximum\":%" PRId64,
				      option->minimum, option->maximum);
		buffer_add(&text, "}");
	}
	buffer_add(&text, "]}\n");
	return write_finish(&text, 0, out);
}

/* The fixed pieces of the JSON Schema are written with ' for ". */
static void add_fixed(struct buffer *out, const char *piece)
{
	for (; *piece; piece++)
		buffer_append(out, *piece == '\'' ? "\"" : piece, 1);
}

/* Objects are left open, because a later version may add columns. */
static void define_table(struct buffer *out, const struct isotop_table *table)
{
	bool single = table->flags & ISOTOP_TABLE_SINGLE;
	const struct isotop_column *column;

	write_json_key(out, table->name);
	buffer_add(out, "{");
	write_json_text(out, "description", table->description);
	add_fixed(out, single ? ",'type':['object','null']," :
				",'type':'array','items':{'type':'object',");
	if (!(table->flags & ISOTOP_TABLE_META))
		add_fixed(out, "'$ref':'#/$defs/row',");
	add_fixed(out, "'properties':{");
	for (size_t i = 0; (column = isotop_table_column(table, i)); i++) {
		write_json_key(out, column->name);
		buffer_format(out, "{\"type\":[\"%s\",\"null\"]", json_type(column->type));
		if (column->type == ISOTOP_TYPE_UINT32 || column->type == ISOTOP_TYPE_UINT64)
			add_fixed(out, ",'minimum':0");
		write_json_text(out, "description", column->description);
		buffer_add(out, "}");
	}
	buffer_add(out, single ? "}}" : "}}}");
}

int isotop_schema_to_json_schema(const struct isotop_schema *schema, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct isotop_table *table;

	add_fixed(&text,
		  "{'$schema':'https://json-schema.org/draft/2020-12/schema',"
		  "'title':'A libisotop snapshot','type':'object',"
		  "'required':['schema','time_unix','complete','sources','missing','sampler',"
		  "'source_status'],"
		  "'$defs':{"
		  "'names':{'type':'array','items':{'type':'string'}},"
		  "'states':{'description':'Why values are null, by the name of their state',"
		  "'type':'object','additionalProperties':"
		  "{'enum':['pending','unreadable','unsupported','none']}},"
		  "'row':{'required':['states','age_seconds'],'properties':{"
		  "'states':{'$ref':'#/$defs/states'},"
		  "'age_seconds':{'type':['number','null'],'minimum':0},"
		  "'ages':{'type':'object','additionalProperties':{'type':'number','minimum':0}},"
		  "'partial':{'$ref':'#/$defs/names'}}}},"
		  "'properties':{"
		  "'schema':{'const':1},"
		  "'demo':{'const':true},"
		  "'time_unix':{'type':'number'},"
		  "'complete':{'type':'boolean'},"
		  "'sources':{'$ref':'#/$defs/names'},"
		  "'missing':{'$ref':'#/$defs/names'},"
		  "'groups':{'description':'Totals, in place of the table that is grouped',"
		  "'type':'array','items':{'type':'object','required':['states','unknown_members'],"
		  "'properties':{"
		  "'members':{'type':'integer','minimum':1},"
		  "'states':{'$ref':'#/$defs/states'},"
		  "'unknown_members':{'type':'object',"
		  "'additionalProperties':{'type':'integer','minimum':1}}}}}");
	for (size_t i = 0; (table = isotop_schema_table(schema, i)); i++)
		define_table(&text, table);
	buffer_add(&text, "}}\n");
	return write_finish(&text, 0, out);
}
