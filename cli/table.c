/* Tables for people. */
#include <string.h>

#include "grid.h"
#include "human.h"
#include "views.h"

#define MOST_COLUMNS 256

/* The default columns of groups of processes, after their key. */
#define GROUP_COLUMNS \
	"members cpu_percent children_cpu_percent rss_bytes read_rate write_rate thread_count *"

/* Where the usual neighbours leave no doubt. */
static const char *const short_headings[][2] = {
	{ "protocol", "proto" },      { "process_name", "process" }, { "thread_count", "threads" },
	{ "local_address", "local" }, { "local_port", "port" },	     { "remote_address", "remote" },
	{ "remote_port", "port" },
};

struct view {
	const struct arguments *arguments;
	const struct isotop_snapshot *snapshot;
	struct screen screen;
	FILE *out;
	/* A bit for each state that was shown; that of known is for lower bounds. */
	unsigned marks;
	size_t rows_left_off;
	size_t columns_left_off;
};

/* Indexes of a selection's columns. */
struct layout {
	size_t columns[MOST_COLUMNS];
	size_t count;
};

static void layout_add(struct layout *layout, size_t column)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->columns[i] == column)
			return;
	}
	if (layout->count < MOST_COLUMNS)
		layout->columns[layout->count++] = column;
}

static bool has_name(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

/* '*' among the usual columns: what the rows are sorted by, and what only --demand brings. */
static void add_asked_for(const struct view *view, const struct isotop_selection *selection,
			  struct layout *layout)
{
	const char *const *demanded = isotop_snapshot_sources(view->snapshot);
	uint64_t implied = isotop_query_sources(view->arguments->query);
	const struct isotop_column *column;

	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		/* The default columns have the two parts of that sum. */
		if (isotop_query_sorts_by(view->arguments->query, column->name) &&
		    strcmp(column->name, "total_cpu_percent") != 0)
			layout_add(layout, i);
	}
	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		const struct isotop_source *source =
			column->holder ? isotop_table_source(column->holder) : NULL;

		if (source && column->holder->extends && !(source->flags & ISOTOP_ON_BY_DEFAULT) &&
		    !(source->bit & implied) && has_name(demanded, source->name))
			layout_add(layout, i);
	}
}

static void add_usual(const struct view *view, const struct isotop_selection *selection,
		      const char *names, struct layout *layout)
{
	const struct isotop_column *column;

	for (size_t length; names += strspn(names, ", "), (length = strcspn(names, ", "));
	     names += length) {
		if (*names == '*')
			add_asked_for(view, selection, layout);
		for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
			if (strncmp(column->name, names, length) == 0 && !column->name[length])
				layout_add(layout, i);
		}
	}
}

static void choose_columns(const struct view *view, const struct isotop_selection *selection,
			   const struct isotop_table *table, struct layout *layout)
{
	const char *usual = table->default_columns;
	bool picked = view->arguments->picks_columns;
	const struct isotop_column *column;

	if (isotop_selection_is_grouped(selection)) {
		layout_add(layout, 0);
		usual = strcmp(table->name, "processes") == 0 ? GROUP_COLUMNS : NULL;
	}
	if (usual && !picked) {
		add_usual(view, selection, usual, layout);
		if (layout->count)
			return;
	}
	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		if (picked || strcmp(column->unit, "ticks") != 0)
			layout_add(layout, i);
	}
}

static bool is_lower_bound(const struct view *view, const struct isotop_selection *selection,
			   size_t row, size_t index)
{
	const struct isotop_column *column = isotop_selection_column(selection, index);

	if (isotop_selection_is_grouped(selection))
		return isotop_selection_unknown_members(selection, row, index) > 0;

	const struct isotop_reading *reading = isotop_snapshot_row(
		view->snapshot, column->holder, isotop_selection_row_index(selection, row));

	return reading->partial && (column->flags & (ISOTOP_AMOUNT | ISOTOP_COUNTER));
}

static void print_cell(struct view *view, const struct isotop_selection *selection, size_t row,
		       size_t index, FILE *out)
{
	union isotop_value value;
	enum isotop_state state = isotop_selection_value(selection, row, index, &value);

	if (state == ISOTOP_STATE_KNOWN)
		print_value(out, isotop_selection_column(selection, index), value);
	if (state != ISOTOP_STATE_KNOWN || is_lower_bound(view, selection, row, index)) {
		fputs(state == ISOTOP_STATE_KNOWN ? "+" : state_mark(state), out);
		view->marks |= 1U << state;
	}
}

static const char *heading_of(const struct view *view, const struct isotop_column *column)
{
	for (size_t i = 0; !view->arguments->picks_columns && i < COUNT_OF(short_headings); i++) {
		if (strcmp(short_headings[i][0], column->name) == 0)
			return short_headings[i][1];
	}
	return column->name;
}

/* A table of one row reads better down the page. */
static void print_single(struct view *view, const struct isotop_selection *selection)
{
	const struct isotop_column *column;
	struct grid grid;

	grid_open(&grid, 2);
	for (size_t i = 0; isotop_selection_row_count(selection) &&
			   (column = isotop_selection_column(selection, i));
	     i++) {
		fputs(column->name, grid_cell(&grid));
		print_cell(view, selection, 0, i, grid_cell(&grid));
	}
	grid_print(&grid, view->screen.columns, view->out);
}

static void print_rows(struct view *view, const struct isotop_selection *selection,
		       const struct isotop_table *table)
{
	/* The heading, a status that may wrap, and the shell's prompt take their share. */
	size_t room = view->screen.rows > 5 ? view->screen.rows - 5 : 1;
	size_t count = isotop_selection_row_count(selection);
	struct layout layout = { 0 };
	struct grid grid;

	if (view->screen.rows && !view->arguments->picks_rows && count > room) {
		view->rows_left_off = count - room;
		count = room;
	}
	choose_columns(view, selection, table, &layout);
	grid_open(&grid, layout.count);
	for (size_t i = 0; i < layout.count; i++) {
		const struct isotop_column *column =
			isotop_selection_column(selection, layout.columns[i]);

		grid.columns[i].to_the_right = column->type != ISOTOP_TYPE_STRING;
		print_heading(grid_cell(&grid), heading_of(view, column));
	}
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < layout.count; i++)
			print_cell(view, selection, row, layout.columns[i], grid_cell(&grid));
	}
	view->columns_left_off += grid_print(&grid, view->screen.columns, view->out);
}

static void print_table(struct view *view, const struct isotop_table *table)
{
	const struct isotop_source *source = isotop_table_source(table);
	const struct isotop_source_status *status =
		source ? isotop_snapshot_find_source_status(view->snapshot, source->name) : NULL;
	struct isotop_selection *selection;

	check(isotop_snapshot_select(view->snapshot, view->arguments->query, table->name,
				     &selection),
	      "select the rows");
	if (table->flags & ISOTOP_TABLE_SINGLE)
		print_single(view, selection);
	else
		print_rows(view, selection, table);
	isotop_selection_free(selection);
	if (status && strcmp(status->state, "active") != 0) {
		fprintf(view->out, "%s is %s%s", status->name, status->state,
			*status->reason ? ": " : "");
		print_inert(view->out, status->reason);
		fputc('\n', view->out);
	}
}

static void print_legend(const struct view *view)
{
	for (enum isotop_state state = ISOTOP_STATE_PENDING; state < ISOTOP_STATE_NONE; state++) {
		if (!(view->marks & 1U << state))
			continue;
		if (state == ISOTOP_STATE_KNOWN)
			fputs("; + at least", view->out);
		else
			fprintf(view->out, "; %s %s", state_mark(state), isotop_state_name(state));
	}
}

static void print_status(const struct view *view)
{
	const struct isotop_snapshot *snapshot = view->snapshot;
	const char *const *missing = isotop_snapshot_missing(snapshot);
	const char *trouble = isotop_snapshot_sampler(snapshot)->status;
	size_t count = isotop_snapshot_process_count(snapshot);
	FILE *out = view->out;

	fputs(isotop_snapshot_is_demo(snapshot) ? "demo of a made-up machine; " : "", out);
	if (view->arguments->recording) {
		fputs("recorded ", out);
		print_moment(out, isotop_snapshot_time_unix(snapshot));
		fputs("; ", out);
	}
	fprintf(out, "%zu process%s", count, count == 1 ? "" : "es");
	fputs(isotop_snapshot_system(snapshot)->restricted == 1 ? " (others are hidden)" : "", out);
	if (view->rows_left_off)
		fprintf(out, "; rows not shown: %zu", view->rows_left_off);
	if (view->columns_left_off)
		fprintf(out, "; columns not shown: %zu", view->columns_left_off);
	fputs(isotop_snapshot_is_complete(snapshot) ? "" : "; incomplete", out);
	print_legend(view);
	for (size_t i = 0; missing[i]; i++)
		fprintf(out, "%s%s", i ? ", " : "; missing: ", missing[i]);
	fprintf(out, "%s%s\n", *trouble ? "; " : "", trouble);
}

bool view_redraws(const struct arguments *arguments)
{
	return arguments->action == SHOW_SNAPSHOTS && arguments->format == FORMAT_TEXT &&
	       arguments->follow && !arguments->recording && sink_screen(arguments->output).rows;
}

char *view_tables(const struct arguments *arguments, const struct isotop_snapshot *snapshot)
{
	struct draft text;
	struct view view = { arguments, snapshot, sink_screen(arguments->output),
			     draft_open(&text) };
	const struct isotop_table *table;

	if (view_redraws(arguments))
		fputs("\033[H\033[J", view.out);
	if (!isotop_query_table(arguments->query, 0))
		print_table(&view, isotop_schema_find_table(isotop_snapshot_schema(snapshot),
							    "processes"));
	for (size_t i = 0; (table = isotop_query_table(arguments->query, i)); i++) {
		if (isotop_query_table(arguments->query, 1))
			fprintf(view.out, "%s%s:\n", i ? "\n" : "", table->name);
		print_table(&view, table);
	}
	print_status(&view);
	if (arguments->follow && !view_redraws(arguments))
		fputc('\n', view.out);
	return draft_close(&text);
}
