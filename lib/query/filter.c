/* Which rows a query lets through. */
#include <isotop/commands.h>
#include <isotop/process.h>

#include "query/selection.h"
#include "util/names.h"
#include "util/text.h"

#define KERNEL_NAME_BYTES 15

struct filter {
	const struct isotop_snapshot *snapshot;
	const struct isotop_query *query;
	const struct isotop_table *table;
	bool about_processes;
};

static bool has_name(const struct vector *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *wanted = text_at(names, i);

		if (name_matches(wanted, name) || (strlen(name) == KERNEL_NAME_BYTES &&
						   strncmp(wanted, name, KERNEL_NAME_BYTES) == 0))
			return true;
	}
	return false;
}

static bool has_user(const struct filter *filter, size_t index)
{
	const struct isotop_process *process = isotop_snapshot_process(filter->snapshot, index);
	const struct isotop_command *command = isotop_snapshot_command(filter->snapshot, index);

	if (!process)
		return false;
	for (size_t i = 0; i < filter->query->users.count; i++) {
		const char *wanted = text_at(&filter->query->users, i);
		const char *end = wanted;
		uint64_t uid;

		if (text_unsigned(&end, &uid) && !*end) {
			if (process->uid_state == ISOTOP_STATE_KNOWN && process->uid == uid)
				return true;
		} else if (command->user_state == ISOTOP_STATE_KNOWN &&
			   name_matches(wanted, command->user)) {
			return true;
		}
	}
	return false;
}

/* The pid of one that is gone may be another's by now. */
static size_t find_by_identity(const struct filter *filter, size_t index)
{
	const struct isotop_snapshot *snapshot = filter->snapshot;
	const struct isotop_column *start = isotop_table_find_column(filter->table, "start_ticks");
	struct cell pid =
		snapshot_cell(snapshot, isotop_table_find_column(filter->table, "pid"), index);
	size_t owner = isotop_snapshot_find_process(snapshot, (int32_t)pid.value.integer);
	const struct isotop_process *process = isotop_snapshot_process(snapshot, owner);

	if (process && start &&
	    snapshot_cell(snapshot, start, index).value.natural != process->start_ticks)
		return ISOTOP_NO_PROCESS;
	return owner;
}

/* The rows of a stream have no owner, as it may be gone. They give its pid, and maybe its name. */
static bool is_of_wanted_process(const struct filter *filter, size_t index)
{
	const struct isotop_snapshot *snapshot = filter->snapshot;
	const struct isotop_table *table = filter->table;
	const struct isotop_column *own_name = NULL;
	size_t owner = isotop_snapshot_row_process(snapshot, table, index);

	if (owner == ISOTOP_NO_PROCESS && !table->layout->owner) {
		owner = find_by_identity(filter, index);
		own_name = isotop_table_find_column(table, "name");
	}

	const struct isotop_process *process = isotop_snapshot_process(snapshot, owner);
	const char *name = process ? process->name : "";

	if (own_name && own_name->type == ISOTOP_TYPE_STRING)
		name = snapshot_cell(snapshot, own_name, index).value.text;
	return (!filter->query->names.count ||
		((process || *name) && has_name(&filter->query->names, name))) &&
	       (!filter->query->users.count || has_user(filter, owner));
}

static bool meets(const struct filter *filter, const struct condition *condition, size_t index)
{
	const struct isotop_column *column =
		isotop_table_find_column(filter->table, condition->column);

	if (!column)
		return true;

	struct cell cell = snapshot_cell(filter->snapshot, column, index);
	int order = 0;

	if (cell.state != ISOTOP_STATE_KNOWN)
		return false;
	if (column->type != ISOTOP_TYPE_STRING)
		order = COMPARE(value_number(cell.value, column->type), condition->number);
	else if (!name_matches_exactly(condition->text, cell.value.text))
		order = strcmp(cell.value.text, condition->text);
	if (order == 0)
		return condition->outcomes & EQUAL;
	return condition->outcomes & (order < 0 ? BELOW : ABOVE);
}

static bool passes(const struct filter *filter, size_t index)
{
	const struct isotop_query *query = filter->query;

	if (filter->about_processes && (query->names.count || query->users.count) &&
	    !is_of_wanted_process(filter, index))
		return false;
	for (size_t i = 0; i < query->conditions.count && query_is_about(query, filter->table);
	     i++) {
		if (!meets(filter, vector_at(&query->conditions, i), index))
			return false;
	}
	return true;
}

int selection_filter(struct isotop_selection *selection, const struct isotop_query *query)
{
	const struct isotop_snapshot *snapshot = selection->snapshot;
	const struct filter filter = {
		.snapshot = snapshot,
		.query = query,
		.table = selection->table,
		.about_processes = isotop_table_find_column(selection->table, "pid") != NULL,
	};
	size_t count = isotop_snapshot_row_count(snapshot, selection->table);

	for (size_t i = 0; i < count; i++) {
		if ((!query || passes(&filter, i)) &&
		    vector_append(&selection->rows, &(struct selected_row){ i }) < 0)
			return -ENOMEM;
	}
	return 0;
}
