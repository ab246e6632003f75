/* Bare pids, for another command. */
#include "fail.h"
#include "summary.h"
#include "views.h"

/* The most that pid_max can be. */
#define PID_LIMIT (1 << 22)

static void print_pids(FILE *out, const struct isotop_selection *selection, bool *printed)
{
	for (size_t row = 0; row < isotop_selection_row_count(selection); row++) {
		union isotop_value pid;

		/* To kill(1), 0 and negative numbers mean whole groups of processes. */
		if (isotop_selection_value(selection, row, 0, &pid) != ISOTOP_STATE_KNOWN ||
		    pid.integer <= 0 || pid.integer > PID_LIMIT || printed[pid.integer])
			continue;
		printed[pid.integer] = true;
		fprintf(out, "%d\n", (int)pid.integer);
	}
}

char *view_pids(const struct arguments *arguments, const struct isotop_snapshot *snapshot)
{
	bool *printed = allocated(calloc(PID_LIMIT + 1, sizeof(*printed)));
	const struct isotop_table *table;
	struct tally tally = { 0 };
	struct draft text;

	draft_open(&text);
	for (size_t i = 0; (table = isotop_query_table(arguments->query, i)); i++) {
		struct isotop_selection *selection;

		check(isotop_snapshot_select(snapshot, arguments->query, table->name, &selection),
		      "select the rows");
		print_pids(text.stream, selection, printed);
		isotop_selection_free(selection);
		tally.wanting_sources |= source_bit(table);
	}
	free(printed);
	warn_of_gaps(arguments, snapshot, &tally);
	return draft_close(&text);
}
