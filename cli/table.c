/* Tables for people. */
#include <string.h>

#include "grid.h"
#include "human.h"
#include "summary.h"
#include "terminal.h"
#include "views.h"

#define MOST_COLUMNS 256

/* Branches are drawn to this depth, and a number stands for the rest. */
#define DEEPEST_BRANCH 32

/* A terminal's lines that are left to the shell's command and prompt, or to a warning. */
#define SPARE_LINES 2

/* A tree needs the width that the rates of I/O would take. */
#define FOREST_COLUMNS "pid user state cpu_percent children_cpu_percent rss_bytes * name command"

/* The default columns of groups of processes, after their key. */
#define GROUP_COLUMNS \
	"members cpu_percent children_cpu_percent rss_bytes read_rate write_rate thread_count *"

/* Where the usual neighbours leave no doubt. */
static const char *const short_headings[][2] = {
	{ "protocol", "proto" },       { "process_name", "process" },
	{ "thread_count", "threads" }, { "local_address", "local" },
	{ "local_port", "port" },      { "remote_address", "remote" },
	{ "remote_port", "port" },     { "children_cpu_percent", "child_percent" },
};

struct view {
	const struct arguments *arguments;
	const struct isotop_snapshot *snapshot;
	struct screen screen;
	FILE *out;
	size_t room; /* The most rows of a table. */
	struct tally tally;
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
	const char *usual = view->arguments->forest && strcmp(table->name, "processes") == 0 ?
				    FOREST_COLUMNS :
				    table->default_columns;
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
		tally_cell(&view->tally, isotop_selection_column(selection, index), state);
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

/* How many of a table's lines there is room for. */
static size_t fit_rows(struct view *view, size_t count)
{
	if (count <= view->room)
		return count;
	view->tally.rows_left_off += count - view->room;
	return view->room;
}

/* A table of one row reads better down the page. */
static void print_single(struct view *view, const struct isotop_selection *selection)
{
	size_t count = 0;
	struct grid grid;

	while (isotop_selection_row_count(selection) && isotop_selection_column(selection, count))
		count++;
	count = fit_rows(view, count);
	grid_open(&grid, view->arguments->no_header ? 1 : 2);
	for (size_t i = 0; i < count; i++) {
		if (!view->arguments->no_header)
			fputs(isotop_selection_column(selection, i)->name, grid_cell(&grid));
		print_cell(view, selection, 0, i, grid_cell(&grid));
	}
	grid_print(&grid, view->screen.columns, view->out);
}

/* For each row, a bit for each depth at which a branch goes on below that row. To be freed. */
static uint64_t *find_branches(const struct isotop_selection *selection)
{
	size_t count = isotop_selection_row_count(selection);
	uint64_t *branches = allocated(calloc(count + 1, sizeof(*branches)));

	for (size_t row = count; row-- > 1;) {
		size_t depth = isotop_selection_depth(selection, row);
		uint64_t own = depth <= DEEPEST_BRANCH ? UINT64_C(1) << depth : 0;

		branches[row - 1] = (branches[row] & (own - 1)) | own;
	}
	return branches;
}

static void print_branch(FILE *out, size_t depth, uint64_t branches)
{
	for (size_t level = 1; level <= depth && level <= DEEPEST_BRANCH; level++) {
		bool goes_on = branches >> level & 1;

		if (level == depth)
			fputs(goes_on ? "|-" : "`-", out);
		else
			fputs(goes_on ? "| " : "  ", out);
	}
	if (depth > DEEPEST_BRANCH)
		fprintf(out, "(+%zu) ", depth - DEEPEST_BRANCH);
}

static bool can_carry_branch(const struct isotop_column *column)
{
	return has_name((const char *[]){ "name", "program", "command", NULL }, column->name);
}

static void print_rows(struct view *view, const struct isotop_selection *selection,
		       const struct isotop_table *table)
{
	size_t count = fit_rows(view, isotop_selection_row_count(selection));
	uint64_t *branches = find_branches(selection);
	size_t branch_column = SIZE_MAX;
	struct layout layout = { 0 };
	struct grid grid;

	choose_columns(view, selection, table, &layout);
	grid_open(&grid, layout.count);
	for (size_t i = 0; i < layout.count; i++) {
		const struct isotop_column *column =
			isotop_selection_column(selection, layout.columns[i]);

		grid.columns[i].to_the_right = column->type != ISOTOP_TYPE_STRING;
		view->tally.shown_sources |= source_bit(column->holder);
		if (branch_column == SIZE_MAX && can_carry_branch(column))
			branch_column = i;
		if (!view->arguments->no_header)
			print_heading(grid_cell(&grid), heading_of(view, column));
	}
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < layout.count; i++) {
			FILE *cell = grid_cell(&grid);

			if (i == branch_column)
				print_branch(cell, isotop_selection_depth(selection, row),
					     branches[row]);
			print_cell(view, selection, row, layout.columns[i], cell);
		}
	}
	free(branches);
	view->tally.columns_left_off += grid_print(&grid, view->screen.columns, view->out);
}

static void print_table(struct view *view, const struct isotop_table *table)
{
	struct isotop_selection *selection;

	check(isotop_snapshot_select(view->snapshot, view->arguments->query, table->name,
				     &selection),
	      "select the rows");
	view->tally.wanting_sources |= source_bit(table);
	if (table->flags & ISOTOP_TABLE_SINGLE)
		print_single(view, selection);
	else
		print_rows(view, selection, table);
	isotop_selection_free(selection);
}

bool view_redraws(const struct arguments *arguments)
{
	return arguments->action == SHOW_SNAPSHOTS && arguments->format == FORMAT_TEXT &&
	       arguments->follow && !arguments->recording && sink_screen(arguments->output).rows;
}

/* The machine's line goes only with the default columns, whose rates take an interval too. */
static void print_head(const struct view *view)
{
	const struct arguments *arguments = view->arguments;

	if (arguments->follow) {
		print_moment(view->out, isotop_snapshot_time_unix(view->snapshot));
		fputc('\n', view->out);
	}
	if (!isotop_query_table(arguments->query, 0) && !arguments->pids)
		print_machine(view->out, view->snapshot);
}

static char *draw(struct view view)
{
	const struct arguments *arguments = view.arguments;
	const struct isotop_table *table;
	struct draft text;

	view.out = draft_open(&text);
	if (!arguments->no_header)
		print_head(&view);
	if (!isotop_query_table(arguments->query, 0))
		print_table(&view, isotop_schema_find_table(isotop_snapshot_schema(view.snapshot),
							    "processes"));
	for (size_t i = 0; (table = isotop_query_table(arguments->query, i)); i++) {
		if (isotop_query_table(arguments->query, 1) && !arguments->no_header)
			fprintf(view.out, "%s%s:\n", i ? "\n" : "", table->name);
		print_table(&view, table);
	}
	if (!arguments->no_header)
		print_status(view.out, arguments, view.snapshot, &view.tally);
	else if (!view_redraws(arguments))
		warn_of_gaps(arguments, view.snapshot, &view.tally);
	if (arguments->follow && !view_redraws(arguments) && !arguments->no_header)
		fputc('\n', view.out);
	return draft_close(&text);
}

/* How long the last line is depends on the rows, so rows are left off until all fits. */
static char *draw_to_height(struct view view)
{
	size_t lines = view.screen.rows > SPARE_LINES ? view.screen.rows - SPARE_LINES : 1;
	size_t tables = 1;

	while (isotop_query_table(view.arguments->query, tables))
		tables++;
	for (view.room = lines;;) {
		char *text = draw(view);
		size_t height = terminal_height(text, view.screen);

		if (height <= lines || view.room == 1)
			return text;
		free(text);

		size_t cut = (height - lines + tables - 1) / tables;

		view.room = cut < view.room ? view.room - cut : 1;
	}
}

char *view_tables(const struct arguments *arguments, const struct isotop_snapshot *snapshot)
{
	struct view view = { arguments, snapshot, sink_screen(arguments->output),
			     .room = SIZE_MAX };

	if (view_redraws(arguments)) {
		char *text = draw_to_height(view);
		char *drawn = terminal_redraw(text, view.screen);

		free(text);
		return drawn;
	}
	/* With no last line to say what was cut, nothing is. */
	if (arguments->no_header)
		view.screen = (struct screen){ 0 };
	return view.screen.rows && !arguments->picks_rows && !arguments->forest ?
		       draw_to_height(view) :
		       draw(view);
}
