/* A snapshot in Prometheus's text format. */
#include <isotop/demo.h>
#include <isotop/health.h>

#include "output/write.h"
#include "query/selection.h"

/* The tables whose rows keep their meaning between scrapes, and what tells the rows apart. */
static const struct keyed_table {
	const char *name;
	const char *labels[4];
	bool by_default;
} keyed_tables[] = {
	{ "sampler", { 0 }, true },
	{ "source_status", { "name" }, true },
	{ "system", { 0 }, true },
	{ "cgroups", { "path" }, true },
	{ "cpus", { "cpu" } },
	{ "gpus", { "driver", "name", "pci_address" } },
	{ "interrupts", { "name", "cpu" } },
	{ "softirqs", { "name", "cpu" } },
	{ "processes", { "pid", "name" } },
	{ "threads", { "pid", "tid", "name" } },
};

struct family {
	struct buffer name;
	const char *type;
	const char *help;
	bool begun;
};

static void family_free(struct family *family)
{
	buffer_free(&family->name);
}

/*
 * A byte that cannot be shown becomes U+FFFD and its two hex digits. So do the bytes of a real
 * U+FFFD, so that two names never give one label: a repeated series makes a scrape fail.
 */
static void write_escaped(struct buffer *out, const char *text, bool in_quotes)
{
	uint32_t code;

	for (size_t length; *text; text += length) {
		length = utf8_next(text, &code);
		if (code == NOT_UTF8 || code == 0xfffd || is_control(code)) {
			for (size_t i = 0; i < length; i++)
				buffer_format(out, REPLACEMENT_CHARACTER "%02x",
					      (unsigned char)text[i]);
			continue;
		}
		if (code == '\\' || (code == '"' && in_quotes))
			buffer_add(out, "\\");
		buffer_append(out, text, length);
	}
}

static void add_label(struct buffer *labels, const struct isotop_column *column, struct cell cell)
{
	bool known = cell.state == ISOTOP_STATE_KNOWN;

	buffer_separate(labels, ",");
	buffer_format(labels, "%s%s=\"", column->name, known ? "" : "_state");
	if (!known)
		buffer_add(labels, isotop_state_name(cell.state));
	else if (column->type == ISOTOP_TYPE_STRING)
		write_escaped(labels, cell.value.text, true);
	else
		write_number(labels, cell.value, column->type);
	buffer_add(labels, "\"");
}

/* Up to its value. A family with no series is not announced. */
static void begin_series(struct buffer *out, struct family *family, const char *labels)
{
	const char *name = buffer_text(&family->name);

	out->failed |= family->name.failed;
	if (!family->begun) {
		buffer_format(out, "# HELP %s ", name);
		write_escaped(out, *family->help ? family->help : name, false);
		buffer_format(out, "\n# TYPE %s %s\n", name, family->type);
		family->begun = true;
	}
	buffer_add(out, name);
	if (*labels)
		buffer_format(out, "{%s}", labels);
	buffer_add(out, " ");
}

static struct family gauge_family(const char *name, const char *help)
{
	struct family family = { .type = "gauge", .help = help };

	buffer_format(&family.name, "isotop_%s", name);
	return family;
}

/* A group's total falls when a member leaves, so it is no counter. */
static struct family column_family(const struct isotop_selection *selection,
				   const struct isotop_column *column)
{
	struct family family = gauge_family(selection_name(selection), column->description);
	size_t length = strlen(column->name);
	size_t stem = length - LEAST(length, strlen("_count"));

	if ((column->flags & ISOTOP_COUNTER) && !selection->key) {
		family.type = "counter";
		buffer_format(&family.name, "_%s_total", column->name);
	} else if (stem && strcmp(column->name + stem, "_count") == 0) {
		/* That ending belongs to histograms, so the name takes the plural. */
		buffer_format(&family.name, "_%.*s%s", (int)stem, column->name,
			      column->name[stem - 1] == 's' ? "es" : "s");
	} else {
		buffer_format(&family.name, "_%s", column->name);
	}
	return family;
}

static bool is_label(const struct isotop_selection *selection, const struct keyed_table *keyed,
		     const struct isotop_column *column)
{
	for (size_t i = 0; !selection->key && keyed->labels[i]; i++) {
		if (strcmp(keyed->labels[i], column->name) == 0)
			return true;
	}
	return column == selection->key;
}

/* One string for each row, or NULL without memory. */
static const char **make_labels(const struct isotop_selection *selection,
				const struct keyed_table *keyed, struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char **labels = arena_alloc(arena, (selection->rows.count + 1) * sizeof(*labels));

	for (size_t row = 0; labels && !text.failed && row < selection->rows.count; row++) {
		size_t index = isotop_selection_row_index(selection, row);

		buffer_clear(&text);
		for (size_t i = 0; i < selection->available.count; i++) {
			const struct isotop_column *column = selection_available(selection, i);

			if (is_label(selection, keyed, column))
				add_label(&text, column,
					  snapshot_cell(selection->snapshot, column, index));
		}
		labels[row] = arena_copy(arena, buffer_text(&text));
	}
	return text.failed || arena->failed ? NULL : labels;
}

static void write_column(struct buffer *out, const struct isotop_selection *selection,
			 const char **labels, size_t index)
{
	const struct isotop_column *column = isotop_selection_column(selection, index);
	CLEANUP(family_free) struct family family = column_family(selection, column);

	for (size_t row = 0; row < selection->rows.count; row++) {
		struct cell cell = selection_cell(selection, row, index);

		if (cell.state != ISOTOP_STATE_KNOWN)
			continue;
		begin_series(out, &family, labels[row]);
		write_number(out, cell.value, column->type);
		buffer_add(out, "\n");
	}
}

static void write_unknown_members(struct buffer *out, const struct isotop_selection *selection,
				  const char **labels, struct arena *arena)
{
	CLEANUP(family_free)
	struct family family =
		gauge_family("groups_unknown_members", "The members that a group's total lacks");

	for (size_t row = 0; row < selection->rows.count; row++) {
		for (size_t i = 0; i < selection->shown.count; i++) {
			struct cell cell = selection_cell(selection, row, i);

			if (cell.state != ISOTOP_STATE_KNOWN || !cell.unknown_members)
				continue;
			begin_series(out, &family,
				     arena_format(arena, "%s,column=\"%s\"", labels[row],
						  isotop_selection_column(selection, i)->name));
			buffer_format(out, "%u\n", cell.unknown_members);
		}
	}
}

static int write_table(struct buffer *out, const struct isotop_snapshot *snapshot,
		       const struct isotop_query *query, const struct isotop_table *table,
		       const struct keyed_table *keyed)
{
	CLEANUP(selection_release) struct isotop_selection *selection = NULL;
	CLEANUP(arena_free) struct arena arena = { 0 };
	const struct isotop_column *column;
	int error = isotop_snapshot_select(snapshot, query, table->name, &selection);

	if (error)
		return error;

	const char **labels = make_labels(selection, keyed, &arena);

	if (!labels)
		return -ENOMEM;
	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		if (column->type != ISOTOP_TYPE_STRING && !is_label(selection, keyed, column))
			write_column(out, selection, labels, i);
	}
	write_unknown_members(out, selection, labels, &arena);
	return arena.failed ? -ENOMEM : 0;
}

static void write_gauge(struct buffer *out, const char *name, const char *help, double value)
{
	CLEANUP(family_free) struct family family = gauge_family(name, help);

	begin_series(out, &family, "");
	write_double(out, value);
	buffer_add(out, "\n");
}

static void write_source_states(struct buffer *out, const struct isotop_snapshot *snapshot)
{
	static const char *const states[] = { "pending", "active", "partial", "missing",
					      "stalled" };
	CLEANUP(family_free)
	struct family family =
		gauge_family("source_status_state", "1 for the state that the source is in");
	CLEANUP(arena_free) struct arena arena = { 0 };
	const struct isotop_source_status *status;

	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++) {
		for (size_t j = 0; j < COUNT_OF(states); j++) {
			begin_series(out, &family,
				     arena_format(&arena, "name=\"%s\",state=\"%s\"", status->name,
						  states[j]));
			buffer_add(out, strcmp(status->state, states[j]) == 0 ? "1\n" : "0\n");
		}
	}
	out->failed |= arena.failed;
}

static const struct keyed_table *find_keyed(const struct isotop_table *table)
{
	for (size_t i = 0; i < COUNT_OF(keyed_tables); i++) {
		if (strcmp(keyed_tables[i].name, table->name) == 0)
			return &keyed_tables[i];
	}
	return NULL;
}

int isotop_snapshot_to_prometheus(const struct isotop_snapshot *snapshot,
				  const struct isotop_query *query, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct isotop_schema *schema = isotop_snapshot_schema(snapshot);
	const struct isotop_table *table;
	bool picks = query && query->tables.count;
	int error = 0;

	if (isotop_snapshot_is_demo(snapshot))
		write_gauge(&text, "demo", "These figures are of a made-up machine", 1);
	write_gauge(&text, "sample_timestamp_seconds", "When the snapshot was taken",
		    isotop_snapshot_time_unix(snapshot));
	write_gauge(&text, "complete", "Whether every source has reported",
		    isotop_snapshot_is_complete(snapshot));
	write_source_states(&text, snapshot);
	for (size_t i = 0; !error && (table = isotop_schema_table(schema, i)); i++) {
		const struct keyed_table *keyed = find_keyed(table);
		bool grouped = query_groups(query, table);

		if (!query_wants(query, table) ||
		    !(picks || grouped || (keyed && keyed->by_default)))
			continue;
		error = keyed || grouped ? write_table(&text, snapshot, query, table, keyed) :
					   -ENOTSUP;
	}
	return write_finish(&text, error, out);
}
