/* Which rows a query lets through. */
#include <isotop/commands.h>
#include <isotop/process.h>

#include "model/snapshot.h"
#include "query/holding.h"
#include "query/selection.h"
#include "util/names.h"
#include "util/text.h"

/* The rows of a process are adjacent, so its handles are searched once. */
struct holder {
	size_t process;
	bool holds;
};

struct filter {
	const struct isotop_selection *selection;
	const struct isotop_snapshot *snapshot;
	const struct isotop_query *query;
	const struct isotop_table *table;
	const struct isotop_column *program; /* Of `processes`; NULL if the schema has none. */
	const struct isotop_table *handles;
	bool about_processes;
	bool *undecided;
	struct holder *last_holder;
};

/*
 * The name of a process without the kernel's cut, or NULL if that cannot be told. A `program` that
 * is just the short name may still be cut, unless the executable has that very name.
 */
static const char *whole_name(const struct filter *filter, size_t process, const char *name)
{
	if (strlen(name) != KERNEL_NAME_BYTES)
		return name;
	if (!filter->program || process == ISOTOP_NO_PROCESS)
		return NULL;

	struct cell program = snapshot_cell(filter->snapshot, filter->program, process);
	const char *exe = strrchr(isotop_snapshot_command(filter->snapshot, process)->exe, '/');

	/* An event may be from before an exec, and `program` from before a change of name. */
	if (program.state != ISOTOP_STATE_KNOWN ||
	    strncmp(program.value.text, name, KERNEL_NAME_BYTES) != 0)
		return NULL;
	if (program.value.text[KERNEL_NAME_BYTES] || (exe && strcmp(exe + 1, name) == 0))
		return program.value.text;
	return NULL;
}

static bool has_name(const struct filter *filter, size_t process, const char *name)
{
	const char *whole = whole_name(filter, process, name);

	for (size_t i = 0; i < filter->query->names.count; i++) {
		const char *wanted = text_at(&filter->query->names, i);

		if (name_matches(wanted, name) ||
		    (whole ? name_matches(wanted, whole) :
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
		} else if (command->user_state == ISOTOP_STATE_PENDING) {
			*filter->undecided = true;
		}
	}
	return false;
}

static bool holds_a_file(const struct filter *filter, const struct isotop_handle *handle)
{
	for (size_t i = 0; handle && i < filter->query->held_files.count; i++) {
		if (handle_holds(handle, vector_at(&filter->query->held_files, i)))
			return true;
	}
	return false;
}

static bool is_holder(const struct filter *filter, size_t process)
{
	struct holder *holder = filter->last_holder;
	size_t first;

	if (process == ISOTOP_NO_PROCESS || process == holder->process)
		return process != ISOTOP_NO_PROCESS && holder->holds;

	const struct isotop_reading *list =
		&isotop_snapshot_handle_list(filter->snapshot, process)->reading;
	size_t count =
		isotop_snapshot_process_rows(filter->snapshot, filter->handles, process, &first);

	*holder = (struct holder){ process };
	for (size_t i = first; !holder->holds && i < first + count; i++)
		holder->holds = holds_a_file(filter, isotop_snapshot_handle(filter->snapshot, i));
	*filter->undecided |=
		!holder->holds && (list->state == ISOTOP_STATE_PENDING || list->resuming);
	return holder->holds;
}

/* The handle of a process's descriptor, or NULL. Its handles are in the order of `fd`. */
static const struct isotop_handle *find_handle(const struct filter *filter, size_t process,
					       int64_t fd)
{
	size_t first;
	size_t count =
		isotop_snapshot_process_rows(filter->snapshot, filter->handles, process, &first);

	for (size_t end = first + count; first < end;) {
		size_t middle = first + (end - first) / 2;
		const struct isotop_handle *handle =
			isotop_snapshot_handle(filter->snapshot, middle);

		if (handle->fd == fd)
			return handle;
		if (handle->fd < fd)
			first = middle + 1;
		else
			end = middle;
	}
	return NULL;
}

/* A row that is about a file must be about a held one. Any other row goes with its process. */
static bool is_holding(const struct filter *filter, size_t process, size_t index)
{
	if (!is_holder(filter, process))
		return false;
	if (filter->table == filter->handles)
		return holds_a_file(filter, isotop_snapshot_handle(filter->snapshot, index));

	const struct isotop_column *fd = isotop_table_find_column(filter->table, "fd");

	if (!fd || !isotop_table_find_column(filter->table, "path"))
		return true;

	struct cell cell = snapshot_cell(filter->snapshot, fd, index);

	return cell.state != ISOTOP_STATE_KNOWN ||
	       holds_a_file(filter, find_handle(filter, process, cell.value.integer));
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
		((process || *name) && has_name(filter, owner, name))) &&
	       (!filter->query->users.count || has_user(filter, owner)) &&
	       (!filter->query->held_files.count || is_holding(filter, owner, index));
}

/* Whether a process took the snapshot, or is an ancestor of the process that did. */
static bool started_the_search(const struct isotop_snapshot *snapshot, size_t process)
{
	size_t index = isotop_snapshot_find_process(snapshot, snapshot_head(snapshot)->sampler_pid);

	/* Parents are read at different moments, so they can form a loop. */
	for (size_t left = isotop_snapshot_process_count(snapshot);
	     left && index != ISOTOP_NO_PROCESS; left--) {
		if (index == process)
			return true;
		index = isotop_snapshot_find_process(
			snapshot, isotop_snapshot_process(snapshot, index)->ppid);
	}
	return false;
}

/* Whether the text spells out the pattern, stars and all, with or without a shell's escapes. */
static bool quotes(const char *text, const char *pattern)
{
	for (; *text; text++) {
		const char *left = pattern;

		for (const char *next = text; *left && (*next == *left || *next == '\\'); next++) {
			if (*next == *left)
				left++;
			else if (next == text)
				break;
		}
		if (!*left)
			return true;
	}
	return false;
}

/*
 * A search for "*worker*" has that pattern in its own command line, and so do the sudo, watch or
 * shell that started the search. They are not what is looked for.
 */
static bool matches(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
		    const char *pattern, const char *text, size_t index)
{
	if (!name_matches_exactly(pattern, text))
		return false;
	return !strchr(text, '*') || !pattern[strspn(pattern, "*")] ||
	       !started_the_search(snapshot, isotop_snapshot_row_process(snapshot, table, index)) ||
	       !quotes(text, pattern);
}

bool cell_meets(const struct isotop_snapshot *snapshot, const struct isotop_column *column,
		size_t index, struct cell cell, const struct condition *condition)
{
	int order = 0;

	if (cell.state != ISOTOP_STATE_KNOWN)
		return false;
	if (column->type != ISOTOP_TYPE_STRING)
		order = COMPARE(value_number(cell.value, column->type), condition->number);
	else if (!matches(snapshot, column->holder, condition->text, cell.value.text, index))
		order = strcmp(cell.value.text, condition->text);
	if (order == 0)
		return condition->outcomes & EQUAL;
	return condition->outcomes & (order < 0 ? BELOW : ABOVE);
}

static bool meets(const struct filter *filter, const struct condition *condition, size_t index)
{
	const struct isotop_column *column =
		selection_find_column(filter->selection, condition->column);

	if (!column)
		return true;

	struct cell cell = snapshot_cell(filter->snapshot, column, index);

	*filter->undecided |= cell.state == ISOTOP_STATE_PENDING;
	return cell_meets(filter->snapshot, column, index, cell, condition);
}

static bool is_of_sampler(const struct filter *filter, size_t index)
{
	struct cell pid = snapshot_cell(filter->snapshot,
					isotop_table_find_column(filter->table, "pid"), index);

	return pid.state == ISOTOP_STATE_KNOWN && pid.value.integer &&
	       pid.value.integer == snapshot_head(filter->snapshot)->sampler_pid;
}

static bool passes(const struct filter *filter, size_t index)
{
	const struct isotop_query *query = filter->query;

	if (filter->about_processes && query->without_self && is_of_sampler(filter, index))
		return false;
	if (filter->about_processes && query_picks_processes(query) &&
	    !is_of_wanted_process(filter, index))
		return false;
	for (size_t i = 0; i < query->conditions.count && query_is_about(query, filter->table);
	     i++) {
		if (!meets(filter, vector_at(&query->conditions, i), index))
			return false;
	}
	return true;
}

static const struct isotop_column *find_program(const struct isotop_schema *schema)
{
	const struct isotop_column *column =
		isotop_table_find_column(isotop_schema_find_table(schema, "processes"), "program");

	return column && column->type == ISOTOP_TYPE_STRING ? column : NULL;
}

int selection_filter(struct isotop_selection *selection, const struct isotop_query *query)
{
	const struct isotop_snapshot *snapshot = selection->snapshot;
	const struct filter filter = {
		.selection = selection,
		.snapshot = snapshot,
		.query = query,
		.table = selection->table,
		.program = find_program(isotop_snapshot_schema(snapshot)),
		.handles = isotop_schema_find_table(isotop_snapshot_schema(snapshot), "handles"),
		.undecided = &selection->undecided,
		.last_holder = &(struct holder){ ISOTOP_NO_PROCESS },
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
