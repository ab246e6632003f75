#include "query/computed.h"

#include <isotop/process.h>
#include <isotop/system.h>
#include <math.h>

#include "model/state_group.h"

enum { MEMORY_PERCENT, ELAPSED_SECONDS };

static const struct isotop_column columns[COMPUTED_COLUMNS] = {
	[MEMORY_PERCENT] = { "memory_percent", "percent", "rss_bytes, of the machine's memory",
			     "memory_percent", ISOTOP_TYPE_DOUBLE, ISOTOP_DERIVED | ISOTOP_AMOUNT },
	[ELAPSED_SECONDS] = { "elapsed_seconds", "seconds", "The time since it started", "elapsed",
			      ISOTOP_TYPE_DOUBLE, ISOTOP_DERIVED },
};

const struct isotop_column *computed_column(size_t index)
{
	return index < COUNT_OF(columns) ? &columns[index] : NULL;
}

bool table_offers_column(const struct isotop_table *table, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		if (strcmp(columns[i].name, name) == 0 && strcmp(table->name, "processes") == 0)
			return true;
	}
	return isotop_table_find_column(table, name) != NULL;
}

struct cell computed_cell(const struct isotop_snapshot *snapshot,
			  const struct isotop_column *column, size_t process)
{
	const struct isotop_process *row = isotop_snapshot_process(snapshot, process);
	const struct isotop_system *system = isotop_snapshot_system(snapshot);
	struct cell cell = { .value.real = NAN };

	if (strcmp(column->name, columns[MEMORY_PERCENT].name) == 0) {
		cell.state = state_of_both(row->stat_state, system->memory_total_state);
		if (cell.state == ISOTOP_STATE_KNOWN)
			cell.value.real =
				100.0 * (double)row->rss_bytes / (double)system->memory_total_bytes;
		return cell;
	}

	/* Counted from the boot, as the wall clock may have been set since. */
	cell.state = state_of_both(row->started_state,
				   state_of_both(system->uptime_state, system->boot_time_state));
	if (cell.state == ISOTOP_STATE_KNOWN)
		cell.value.real = GREATEST(
			system->uptime_seconds - (row->started_unix - system->boot_time_unix), 0);
	return cell;
}
