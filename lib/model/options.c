#include "model/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/names.h"
#include "util/text.h"

struct setting {
	char *key;
	char *value;
};

static struct isotop_options *options_alloc(void)
{
	struct isotop_options *options = calloc(1, sizeof(*options));

	if (options)
		*options = (struct isotop_options){ .references = 1,
						    .settings = VECTOR(struct setting) };
	return options;
}

struct isotop_options *options_ref(struct isotop_options *options)
{
	reference_take(&options->references);
	return options;
}

int isotop_options_new(struct isotop_options **out)
{
	struct isotop_options *options = options_alloc();
	int error = options ? schema_new(registry, &options->error, &options->schema) : -ENOMEM;

	if (error) {
		isotop_options_free(options);
		return error;
	}
	*out = options;
	return 0;
}

void isotop_options_free(struct isotop_options *options)
{
	if (!options || !reference_drop(&options->references))
		return;
	for (size_t i = 0; i < options->settings.count; i++) {
		const struct setting *setting = vector_at(&options->settings, i);

		free(setting->key);
		free(setting->value);
	}
	vector_free(&options->settings);
	buffer_free(&options->error);
	schema_unref(options->schema);
	free(options);
}

static struct setting *find_setting(const struct isotop_options *options, const char *key)
{
	for (size_t i = 0; i < options->settings.count; i++) {
		struct setting *setting = vector_at(&options->settings, i);

		if (strcmp(setting->key, key) == 0)
			return setting;
	}
	return NULL;
}

static int store(struct isotop_options *options, const char *key, const char *value)
{
	struct setting *setting = find_setting(options, key);
	struct setting fresh = { strdup(key), strdup(value) };

	if (fresh.key && fresh.value && (setting || (setting = vector_push(&options->settings)))) {
		free(setting->key);
		free(setting->value);
		*setting = fresh;
		return 0;
	}
	free(fresh.key);
	free(fresh.value);
	return -ENOMEM;
}

int options_copy(const struct isotop_options *options, struct isotop_options **out)
{
	if (!options)
		return isotop_options_new(out);

	struct isotop_options *copy = options_alloc();

	if (!copy)
		return -ENOMEM;
	copy->schema = schema_ref(options->schema);
	copy->ports_are_of_query = options->ports_are_of_query;
	isotop_options_set_log(copy, options->log, options->log_data);
	for (size_t i = 0; i < options->settings.count; i++) {
		const struct setting *setting = vector_at(&options->settings, i);

		if (store(copy, setting->key, setting->value) < 0) {
			isotop_options_free(copy);
			return -ENOMEM;
		}
	}
	*out = copy;
	return 0;
}

static bool parse_number(const char *text, int64_t *number)
{
	return text_signed(&text, number) && !text[strspn(text, " \t\r\n")];
}

static bool check_value(struct isotop_options *options, const struct isotop_option *option,
			const char *value)
{
	const char *problem = option->check ? option->check(value) : NULL;
	uint64_t sources;
	int64_t number;

	if (problem) {
		buffer_format(&options->error, "%s: '%s' %s", option->name, value, problem);
		return false;
	}
	if (option->maximum > option->minimum &&
	    (!parse_number(value, &number) || number < option->minimum ||
	     number > option->maximum)) {
		buffer_format(&options->error,
			      "%s: '%s' is not a whole number from %" PRId64 " to %" PRId64,
			      option->name, value, option->minimum, option->maximum);
		return false;
	}
	if (strcmp(option->name, "demand") == 0 || strcmp(option->name, "without") == 0)
		return schema_parse_sources(options->schema, value, &sources, &options->error) >= 0;
	return true;
}

/* A value of `totals.group` is added to those before it, unless it is empty. */
static int set_totals_rule(struct isotop_options *options, const char *key, const char *value)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t sources = 0;
	int error = totals_read_option(options->schema, key, value, &sources, &text);

	if (error) {
		buffer_format(&options->error, "%s: %s", key, buffer_text(&text));
		return error;
	}
	if (*value && strcmp(key, "totals.group") == 0)
		buffer_add(&text, options_text(options, key));
	buffer_separate(&text, "\n");
	buffer_add(&text, value);
	return text.failed ? -ENOMEM : store(options, key, buffer_text(&text));
}

int isotop_options_set(struct isotop_options *options, const char *key, const char *value)
{
	const char *word = key ? key : "";
	CLEANUP(name_search_free) struct name_search search = { word, strlen(word) };
	const struct isotop_option *option;
	size_t i = 0;

	buffer_clear(&options->error);
	while ((option = isotop_schema_option(options->schema, i)) &&
	       !name_search_offer(&search, option->name))
		i++;
	if (!option) {
		name_search_explain(&search, "option", &options->error);
		return -ENOENT;
	}
	if (!value) {
		buffer_format(&options->error, "%s: no value was given", key);
		return -EINVAL;
	}
	if (strcmp(option->name, "totals.by") == 0 || strcmp(option->name, "totals.group") == 0)
		return set_totals_rule(options, option->name, value);
	return check_value(options, option, value) ? store(options, option->name, value) : -EINVAL;
}

int isotop_options_add_source(struct isotop_options *options, const struct isotop_source *source)
{
	buffer_clear(&options->error);
	if (!(source->bit & HOST_SOURCES) || (source->flags & ~(uint64_t)ISOTOP_ON_BY_DEFAULT)) {
		buffer_format(
			&options->error,
			"source '%s' needs a bit from ISOTOP_SOURCE_HOST(), and no unknown flag",
			source->name ? source->name : "");
		return -EINVAL;
	}
	return schema_add_source(&options->schema, source, &options->error);
}

const char *isotop_options_error(const struct isotop_options *options)
{
	return buffer_text(&options->error);
}

void isotop_options_set_log(struct isotop_options *options, isotop_log_fn log, void *data)
{
	options->log = log;
	options->log_data = data;
}

const struct isotop_schema *isotop_options_schema(const struct isotop_options *options)
{
	return options->schema;
}

const char *options_text(const struct isotop_options *options, const char *key)
{
	const struct isotop_option *option = schema_find_option(options->schema, key);
	const struct setting *setting = option ? find_setting(options, key) : NULL;

	if (setting)
		return setting->value;
	return option ? option->default_value : "";
}

int64_t options_number(const struct isotop_options *options, const char *key)
{
	int64_t number;

	return parse_number(options_text(options, key), &number) ? number : 0;
}

int options_parse_pids(const char *list, struct vector *pids)
{
	size_t length;

	for (const char *item; (item = text_list_item(&list, &length));) {
		uint64_t number;

		if (!text_unsigned(&item, &number) || item != list || number == 0 ||
		    number > INT32_MAX)
			return -EINVAL;

		int32_t pid = (int32_t)number;

		if (pids && vector_append(pids, &pid) < 0)
			return -ENOMEM;
	}
	return 0;
}

const char *options_check_pids(const char *list)
{
	size_t length;
	const char *rest = list;

	if (options_parse_pids(list, NULL) < 0 || (*list && !text_list_item(&rest, &length)))
		return "is not a list of pids";
	return NULL;
}

bool options_have_scope(const struct isotop_options *options)
{
	return *options_text(options, "scope.pids") || *options_text(options, "scope.tree") ||
	       *options_text(options, "scope.cgroup");
}

void options_log(const struct isotop_options *options, enum isotop_log_level level,
		 const char *format, ...)
{
	char message[1024];
	va_list arguments;

	if (!options->log)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	options->log(options->log_data, level, message);
}
