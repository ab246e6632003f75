/*
 * A snapshot in Prometheus's text format. A table's keys are its labels.
 *
 * One repeated series makes a whole scrape fail, so nothing is trusted to be unique: rows with
 * equal keys are numbered by the label `duplicate`, and a metric whose name is taken gets a number
 * too.
 */
#include <isotop/demo.h>
#include <isotop/health.h>

#include "output/write.h"
#include "query/selection.h"
#include "util/map.h"

/* The text of the tables' metrics, as it is written. */
struct page {
	struct buffer text;
	struct arena arena;
	struct map names; /* The hashes of the names that families have taken. */
	bool undecided;	  /* See struct isotop_selection. */
};

struct family {
	struct buffer name;
	const char *type;
	const char *help;
	bool begun;
};

static void page_free(struct page *page)
{
	buffer_free(&page->text);
	arena_free(&page->arena);
	map_free(&page->names);
}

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

/* Columns can give equal names: `thread_count` and `threads`, or a_b.c and a.b_c. */
static void take_name(struct page *page, struct buffer *name)
{
	for (;;) {
		uint64_t hash = hash_bytes(buffer_text(name), name->length);
		bool *taken = name->failed ? NULL : map_insert(&page->names, &hash);

		if (!taken) {
			page->text.failed = true;
			return;
		}
		if (!*taken) {
			*taken = true;
			return;
		}
		buffer_add(name, "_2");
	}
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

static struct family gauge_family(struct page *page, const char *name, const char *help)
{
	struct family family = { .type = "gauge", .help = help };

	buffer_format(&family.name, "isotop_%s", name);
	take_name(page, &family.name);
	return family;
}

/* A group's total falls when a member leaves, so it is no counter. */
static struct family column_family(struct page *page, const struct isotop_selection *selection,
				   const struct isotop_column *column)
{
	struct family family = { .type = "gauge", .help = column->description };
	size_t length = strlen(column->name);
	size_t stem = length - LEAST(length, strlen("_count"));

	buffer_format(&family.name, "isotop_%s", selection_name(selection));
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
	take_name(page, &family.name);
	return family;
}

static bool is_label(const struct isotop_selection *selection, const struct isotop_column *column)
{
	return selection->key ? column == selection->key : column_is_key(column);
}

struct labelled_row {
	const char **labels;
	size_t index; /* In the snapshot, so that a row's number does not depend on the sort. */
};

static int compare_labelled_rows(const void *left, const void *right)
{
	const struct labelled_row *a = left;
	const struct labelled_row *b = right;
	int order = strcmp(*a->labels, *b->labels);

	return order ? order : COMPARE(a->index, b->index);
}

static void number_duplicates(const struct isotop_selection *selection, const char **labels,
			      struct arena *arena)
{
	size_t count = selection->rows.count;
	struct labelled_row *rows = arena_alloc(arena, count * sizeof(*rows));

	if (!rows)
		return;
	for (size_t i = 0; i < count; i++)
		rows[i] = (struct labelled_row){ &labels[i],
						 isotop_selection_row_index(selection, i) };
	qsort(rows, count, sizeof(*rows), compare_labelled_rows);
	for (size_t first = 0, i = 1; i < count; i++) {
		const char *shared = *rows[first].labels;

		if (strcmp(*rows[i].labels, shared) != 0)
			first = i;
		else
			*rows[i].labels = arena_format(arena, "%s%sduplicate=\"%zu\"", shared,
						       *shared ? "," : "", i - first + 1);
	}
}

/* One string for each row, no two the same; or NULL without memory. */
static const char **make_labels(const struct isotop_selection *selection, struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char **labels = arena_alloc(arena, (selection->rows.count + 1) * sizeof(*labels));

	for (size_t row = 0; labels && !text.failed && row < selection->rows.count; row++) {
		size_t index = isotop_selection_row_index(selection, row);

		buffer_clear(&text);
		for (size_t i = 0; i < selection->available.count; i++) {
			const struct isotop_column *column = selection_available(selection, i);

			if (is_label(selection, column))
				add_label(&text, column,
					  snapshot_cell(selection->snapshot, column, index));
		}
		labels[row] = arena_copy(arena, buffer_text(&text));
	}
	if (!labels || text.failed)
		return NULL;
	number_duplicates(selection, labels, arena);
	return arena->failed ? NULL : labels;
}

static void write_column(struct page *page, const struct isotop_selection *selection,
			 const char **labels, size_t index)
{
	const struct isotop_column *column = isotop_selection_column(selection, index);
	CLEANUP(family_free) struct family family = column_family(page, selection, column);
	struct buffer *out = &page->text;

	for (size_t row = 0; row < selection->rows.count; row++) {
		struct cell cell = selection_cell(selection, row, index);

		if (cell.state != ISOTOP_STATE_KNOWN)
			continue;
		begin_series(out, &family, labels[row]);
		write_number(out, cell.value, column->type);
		buffer_add(out, "\n");
	}
}

/* One series for each row that has any ISOTOP_INFO column known. */
static void write_info(struct page *page, const struct isotop_selection *selection,
		       const char **labels)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(family_free)
	struct family family =
		gauge_family(page, arena_format(&page->arena, "%s_info", selection_name(selection)),
			     "Always 1: its labels describe the row");
	const struct isotop_column *column;

	for (size_t row = 0; row < selection->rows.count; row++) {
		buffer_clear(&text);
		buffer_add(&text, labels[row]);
		for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
			if ((column->flags & ISOTOP_INFO) && !is_label(selection, column) &&
			    selection_cell(selection, row, i).state == ISOTOP_STATE_KNOWN)
				add_label(&text, column, selection_cell(selection, row, i));
		}
		page->text.failed |= text.failed;
		if (text.length <= strlen(labels[row]))
			continue;
		begin_series(&page->text, &family, text.text);
		buffer_add(&page->text, "1\n");
	}
}

static void write_unknown_members(struct page *page, const struct isotop_selection *selection,
				  const char **labels)
{
	struct buffer *out = &page->text;
	CLEANUP(family_free)
	struct family family = gauge_family(page, "groups_unknown_members",
					    "The members that a group's total lacks");

	for (size_t row = 0; row < selection->rows.count; row++) {
		for (size_t i = 0; i < selection->shown.count; i++) {
			struct cell cell = selection_cell(selection, row, i);

			if (cell.state != ISOTOP_STATE_KNOWN || !cell.unknown_members)
				continue;
			begin_series(out, &family,
				     arena_format(&page->arena, "%s,column=\"%s\"", labels[row],
						  isotop_selection_column(selection, i)->name));
			buffer_format(out, "%u\n", cell.unknown_members);
		}
	}
}

static int write_table(struct page *page, const struct isotop_snapshot *snapshot,
		       const struct isotop_query *query, const struct isotop_table *table)
{
	CLEANUP(selection_release) struct isotop_selection *selection = NULL;
	const struct isotop_column *column;
	int error = isotop_snapshot_select(snapshot, query, table->name, &selection);

	if (error)
		return error;

	const char **labels = make_labels(selection, &page->arena);

	if (!labels)
		return -ENOMEM;
	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		if (column->type != ISOTOP_TYPE_STRING && !is_label(selection, column))
			write_column(page, selection, labels, i);
	}
	if (selection->key)
		write_unknown_members(page, selection, labels);
	else
		write_info(page, selection, labels);
	page->undecided |= selection->undecided;
	return page->arena.failed ? -ENOMEM : 0;
}

static void write_gauge(struct buffer *out, struct family *family, double value)
{
	begin_series(out, family, "");
	write_double(out, value);
	buffer_add(out, "\n");
}

static void write_source_states(struct page *page, const struct isotop_snapshot *snapshot)
{
	static const char *const states[] = { "pending", "active", "partial", "missing",
					      "stalled" };
	CLEANUP(family_free)
	struct family family =
		gauge_family(page, "source_status_state", "1 for the state that the source is in");
	const struct isotop_source_status *status;

	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++) {
		for (size_t j = 0; j < COUNT_OF(states); j++) {
			begin_series(&page->text, &family,
				     arena_format(&page->arena, "name=\"%s\",state=\"%s\"",
						  status->name, states[j]));
			buffer_add(&page->text,
				   strcmp(status->state, states[j]) == 0 ? "1\n" : "0\n");
		}
	}
}

static int write_tables(struct page *page, const struct isotop_snapshot *snapshot,
			const struct isotop_query *query)
{
	const struct isotop_schema *schema = isotop_snapshot_schema(snapshot);
	const struct isotop_table *table;
	bool picks = query && query->tables.count;
	int error = 0;

	write_source_states(page, snapshot);
	for (size_t i = 0; !error && (table = isotop_schema_table(schema, i)); i++) {
		bool grouped = query_groups(query, table);
		bool keyed = table->keys || (table->flags & ISOTOP_TABLE_SINGLE);
		bool usual = keyed && (table->flags & (ISOTOP_TABLE_META | ISOTOP_TABLE_METRICS));

		if (query_wants(query, table) && (picks || grouped || usual))
			error = keyed || grouped ? write_table(page, snapshot, query, table) :
						   -ENOTSUP;
	}
	return !error && (page->text.failed || page->arena.failed) ? -ENOMEM : error;
}

int isotop_snapshot_to_prometheus(const struct isotop_snapshot *snapshot,
				  const struct isotop_query *query, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(page_free) struct page page = { .names = MAP(uint64_t, bool) };
	CLEANUP(family_free)
	struct family demo = gauge_family(&page, "demo", "These figures are of a made-up machine");
	CLEANUP(family_free)
	struct family timestamp =
		gauge_family(&page, "sample_timestamp_seconds", "When the snapshot was taken");
	CLEANUP(family_free)
	struct family complete =
		gauge_family(&page, "complete", "Whether every source has reported");
	int error = write_tables(&page, snapshot, query);

	if (isotop_snapshot_is_demo(snapshot))
		write_gauge(&text, &demo, 1);
	write_gauge(&text, &timestamp, isotop_snapshot_time_unix(snapshot));
	write_gauge(&text, &complete, isotop_snapshot_is_complete(snapshot) && !page.undecided);
	buffer_add(&text, buffer_text(&page.text));
	return write_finish(&text, error, out);
}
