/* The ten processes that use the most CPU, measured over one second. */
#include "example.h"

int main(void)
{
	struct isotop_collector *collector = collector_for("");
	struct isotop_snapshot *snapshot;
	struct isotop_selection *top;
	struct isotop_query *query;

	check(isotop_collector_settle(collector, 1000, 10000, &snapshot), "snapshot");
	check(isotop_query_new(isotop_snapshot_schema(snapshot), &query), "query");
	check(isotop_query_set(query, "where", "cpu_percent>=0"), "where"); /* Known ones only. */
	check(isotop_query_set(query, "sort", "cpu_percent"), "sort");
	check(isotop_query_set(query, "top", "10"), "top");
	check(isotop_snapshot_select(snapshot, query, "processes", &top), "select");

	for (size_t i = 0; i < isotop_selection_row_count(top); i++) {
		const struct isotop_process *process =
			isotop_snapshot_process(snapshot, isotop_selection_row_index(top, i));

		printf("%7d %6.1f%% ", process->pid, process->cpu_percent);
		print_text(process->name);
		putchar('\n');
	}

	isotop_selection_free(top);
	isotop_query_free(query);
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
	return 0;
}
