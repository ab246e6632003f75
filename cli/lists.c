/* The lists of sources, columns and options. They are never cut: their last column is the point. */
#include <string.h>

#include "grid.h"
#include "human.h"
#include "views.h"

static void print_frame_path(FILE *out, const struct isotop_snapshot *snapshot)
{
	const struct isotop_sampler *sampler = isotop_snapshot_sampler(snapshot);

	fprintf(out, "\nframe path: %s%s", sampler->frame_path,
		*sampler->frame_path_reason ? "; " : "");
	print_inert(out, sampler->frame_path_reason);
	fputc('\n', out);
}

/* What is missing and is no source: a file or a mechanism that this machine lacks. */
static void print_gaps(FILE *out, const struct isotop_snapshot *snapshot)
{
	size_t count = 0;

	for (const char *const *name = isotop_snapshot_missing(snapshot); *name; name++) {
		if (!isotop_snapshot_find_source_status(snapshot, *name))
			fprintf(out, "%s%s", count++ ? ", " : "also missing: ", *name);
	}
	fputs(count ? "\n" : "", out);
}

char *view_sources(const struct isotop_snapshot *snapshot)
{
	const struct isotop_schema *schema = isotop_snapshot_schema(snapshot);
	const struct isotop_column *cost = isotop_table_find_column(
		isotop_schema_find_table(schema, "source_status"), "latency_seconds");
	const struct isotop_source_status *status;
	struct draft text;
	struct grid grid;

	grid_open(&grid, 5);
	grid.columns[3].to_the_right = true;
	grid_row(&grid, (const char *[]){ "SOURCE", "READ", "STATE", "COST", "REASON" });
	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++) {
		const struct isotop_source *source =
			isotop_schema_find_source(schema, status->name);

		fputs(status->name, grid_cell(&grid));
		fputs(source->flags & ISOTOP_ON_BY_DEFAULT ? "default" : "demand",
		      grid_cell(&grid));
		fputs(status->state, grid_cell(&grid));
		if (status->latency_state == ISOTOP_STATE_KNOWN)
			print_value(grid_cell(&grid), cost,
				    (union isotop_value){ .real = status->latency_seconds });
		else
			fputs(state_mark(status->latency_state), grid_cell(&grid));
		print_inert(grid_cell(&grid), status->reason);
	}
	grid_print(&grid, 0, draft_open(&text));
	print_frame_path(text.stream, snapshot);
	print_gaps(text.stream, snapshot);
	return draft_close(&text);
}

static const struct isotop_table *listed_table(const struct arguments *arguments, size_t index)
{
	if (isotop_query_table(arguments->query, 0))
		return isotop_query_table(arguments->query, index);
	return isotop_schema_table(arguments->schema, index);
}

char *view_columns(const struct arguments *arguments)
{
	const struct isotop_column *column;
	const struct isotop_table *table;
	struct draft text;
	struct grid grid;

	grid_open(&grid, 5);
	grid_row(&grid, (const char *[]){ "TABLE", "COLUMN", "UNIT", "SOURCE", "DESCRIPTION" });
	for (size_t i = 0; (table = listed_table(arguments, i)); i++) {
		for (size_t j = 0; (column = isotop_table_column(table, j)); j++) {
			const struct isotop_source *source = isotop_table_source(column->holder);

			grid_row(&grid, (const char *[]){ table->name, column->name,
							  *column->unit ? column->unit : "-",
							  source ? source->name : "-",
							  column->description });
		}
	}
	grid_print(&grid, 0, draft_open(&text));
	return draft_close(&text);
}

char *view_options(const struct arguments *arguments)
{
	const struct isotop_schema *schema = arguments->schema;
	const struct isotop_option *option;
	struct draft text;
	struct grid grid;

	grid_open(&grid, 3);
	grid_row(&grid, (const char *[]){ "KEY", "DEFAULT", "DESCRIPTION" });
	for (size_t i = 0; (option = isotop_schema_option(schema, i)); i++)
		grid_row(&grid,
			 (const char *[]){ option->name,
					   *option->default_value ? option->default_value : "-",
					   option->description });
	grid_print(&grid, 0, draft_open(&text));
	return draft_close(&text);
}
