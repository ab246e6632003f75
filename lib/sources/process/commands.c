/* The source `commands`: command line, executable, user and cgroup. */
#include "sources/process/commands.h"

#include "bpf/fingerprints.h"
#include "model/snapshot.h"
#include "os/cgroup.h"
#include "os/privilege.h"
#include "os/task.h"
#include "sources/process/users.h"
#include "util/stagger.h"

/* A fingerprint misses a few rare changes, such as a mount that moves, so none is trusted for
 * longer. */
#define FINGERPRINT_LIFE_NS (30 * NS_PER_SECOND)

enum { PARTS, ARGUMENTS };

struct commands {
	struct users *users;
	struct fingerprints fingerprints;
};

struct command {
	struct isotop_command shown;
	const char *membership; /* From cgroup_pack(), or empty. */
	uint64_t fingerprint;	/* Of its surroundings before they were read, or 0. */
	uint32_t uid;
	bool has_uid;
	bool lasting; /* Its command line and uid stay as they are until it runs. */
};

/* What the files of one process gave. The buffers serve a whole scan. */
struct files {
	struct buffer status;
	struct buffer line;
	struct buffer exe;
	struct buffer cgroup;
	struct buffer packed;
	struct buffer fingerprints; /* Not in the state, which a scan that is left behind shares. */
	int line_error;
	int exe_error;
	int cgroup_error;
	bool exe_deleted;
	size_t line_limit;
};

static void files_free(struct files *files)
{
	buffer_free(&files->status);
	buffer_free(&files->line);
	buffer_free(&files->exe);
	buffer_free(&files->cgroup);
	buffer_free(&files->packed);
	buffer_free(&files->fingerprints);
}

static uint8_t set_name(struct isotop_scan *scan, struct cgroup_name name, const char **column)
{
	if (!name.length)
		return ISOTOP_STATE_NONE;
	*column = isotop_scan_string(scan, name.text, name.length);
	return ISOTOP_STATE_KNOWN;
}

static void describe_cgroup(struct isotop_scan *scan, struct files *files, struct command *command)
{
	struct isotop_command *part = &command->shown;
	struct cgroup_membership in;

	if (files->cgroup_error || !cgroup_parse_membership(files->cgroup.text, &in)) {
		part->cgroup_state =
			error_state(files->cgroup_error ? files->cgroup_error : -EBADMSG);
		part->unit_state = part->cgroup_state;
		part->user_unit_state = part->cgroup_state;
		part->container_state = part->cgroup_state;
		command->membership = "";
		return;
	}
	cgroup_pack(&in, &files->packed);
	command->membership = files->packed.failed ? "" :
						     isotop_scan_string(scan, files->packed.text,
									files->packed.length);
	part->cgroup_state = set_name(scan, cgroup_main_path(&in), &part->cgroup);
	part->unit_state = set_name(scan, cgroup_unit(&in), &part->unit);
	part->user_unit_state = set_name(scan, cgroup_user_unit(&in), &part->user_unit);
	part->container_state = set_name(scan, cgroup_container(&in), &part->container_id);
}

static void describe_exe(struct isotop_scan *scan, const struct files *files,
			 struct isotop_command *part)
{
	part->exe_state =
		files->exe_error == -ENOENT ? ISOTOP_STATE_NONE : error_state(files->exe_error);
	part->exe = isotop_scan_string(scan, buffer_text(&files->exe), files->exe.length);
	part->exe_deleted = files->exe_deleted;
}

static void describe_line(struct isotop_scan *scan, size_t process, struct files *files,
			  struct isotop_command *part)
{
	char *bytes = files->line.text;
	struct command_line line = command_line_parse(bytes, files->line.length, files->line_limit);

	part->command_state = error_state(files->line_error);
	if (!files->line_error && !line.count)
		part->command_state = ISOTOP_STATE_NONE;
	if (part->command_state != ISOTOP_STATE_KNOWN)
		return;
	for (size_t position = 0, start = 0; position < line.count; position++) {
		struct isotop_argument *row = isotop_scan_add(scan, ARGUMENTS, process);
		size_t length = strnlen(bytes + start, line.length - start);

		if (!row)
			return;
		row->position = (uint32_t)position;
		row->argument = isotop_scan_string(scan, bytes + start, length);
		row->reading.partial = line.truncated && position + 1 == line.count;
		bytes[start + length] = ' ';
		start += length + 1;
	}
	part->command = isotop_scan_string(scan, bytes, line.length);
	part->argument_count = (uint32_t)line.count;
	part->command_truncated = line.truncated;
	part->reading.partial = line.truncated;
}

/* The error, if it says that the process has gone or that we have run out of something. */
static int fatal_only(int error)
{
	return error == -ESRCH || error_is_exhaustion(error) ? error : 0;
}

/* These two change while a process sleeps: it can be moved, and its program deleted. */
static int read_surroundings(int folder, bool has_exe, struct files *files)
{
	files->cgroup_error = file_read_record(folder, "cgroup", &files->cgroup);
	files->exe_error =
		has_exe ? task_read_path(folder, "exe", &files->exe, &files->exe_deleted) : -ENOENT;
	return fatal_only(files->cgroup_error) ? files->cgroup_error : fatal_only(files->exe_error);
}

static struct command *read_afresh(struct isotop_scan *scan, size_t process, struct files *files)
{
	CLEANUP(task_close) struct task task;
	int error = task_open(&task, scan_procfs(scan), isotop_scan_process(scan, process)->pid,
			      &files->status);
	const char *status = buffer_text(&files->status);
	uint32_t real_uid;

	if (!error) {
		files->line_error =
			file_read_some(task.fd, "cmdline", files->line_limit + 1, &files->line);
		error = fatal_only(files->line_error);
	}
	if (!error)
		error = read_surroundings(task.fd, files->line.length || task_has_memory(status),
					  files);

	struct command *command = scan_add_part(scan, PARTS, process, error);

	if (!command)
		return NULL;
	describe_line(scan, process, files, &command->shown);
	describe_exe(scan, files, &command->shown);
	describe_cgroup(scan, files, command);
	command->has_uid = task_parse_ids(status, "Uid", &real_uid, &command->uid);
	command->shown.user_state = error_state(task.status_error ? task.status_error : -EBADMSG);
	command->lasting = !task.through_thread && !files->line_error && command->has_uid;
	return command;
}

static struct command *read_idle(struct isotop_scan *scan, size_t process,
				 const struct command *before, struct files *files)
{
	int32_t pid = isotop_scan_process(scan, process)->pid;
	CLEANUP(close_fd)
	int folder = file_open_directory(isotop_scan_proc_fd(scan), proc_path(pid, "").text);
	bool has_exe = before->shown.exe_state != ISOTOP_STATE_NONE;
	int error = folder < 0 ? folder : read_surroundings(folder, has_exe, files);
	struct command *command =
		error ? scan_add_part(scan, PARTS, process, error) : scan_renew(scan, process);

	if (!command)
		return NULL;
	describe_exe(scan, files, &command->shown);
	describe_cgroup(scan, files, command);
	return command;
}

static uint64_t dated_fingerprint(struct fingerprint_record seen)
{
	return seen.fingerprint ?
		       seen.fingerprint + (uint64_t)stagger_next_ns(seen.pid, isotop_now_ns(),
								    FINGERPRINT_LIFE_NS) :
		       0;
}

/* Returns the part that the process ends up with, or NULL if that says nothing. */
static const struct command *visit(struct isotop_scan *scan, size_t process,
				   struct commands *commands, struct files *files)
{
	const struct command *before = scan_part(scan, ISOTOP_SOURCE_COMMANDS, PARTS, process);
	bool is_new = scan_is_new(scan, process);

	if ((!is_new && !scan_is_periodic(scan)) || !isotop_scan_enter(scan, process)) {
		if (is_new)
			return scan_add_part(scan, PARTS, process, -ETIMEDOUT);
		isotop_scan_keep(scan, process);
		return before;
	}

	struct fingerprint_record seen =
		fingerprints_find(&files->fingerprints, isotop_scan_process(scan, process)->pid);
	uint64_t fingerprint = dated_fingerprint(seen);
	struct command *command;

	if (scan_has_run_by(scan, process, seen.cpu_ns) || !before || !before->lasting)
		command = read_afresh(scan, process, files);
	else if (!fingerprint || fingerprint != before->fingerprint)
		command = read_idle(scan, process, before, files);
	else
		command = scan_renew(scan, process);
	isotop_scan_leave(scan);
	if (command)
		command->fingerprint =
			command->shown.cgroup_state == ISOTOP_STATE_KNOWN ? fingerprint : 0;
	if (command && command->has_uid && !isotop_scan_cancelled(scan))
		command->shown.user_state =
			users_name(commands->users, scan, command->uid, &command->shown.user);
	return command;
}

/* Not left to `reads`, which would blame this link for a failure of the user database too. */
static void explain_refusals(struct isotop_scan *scan, size_t count)
{
	CLEANUP(buffer_free) struct buffer advice = { 0 };

	capability_advise("CAP_SYS_PTRACE", &advice);
	isotop_scan_explain(scan, "cannot read /proc/PID/exe of %zu process%s: %s", count,
			    count == 1 ? "" : "es", buffer_text(&advice));
}

static int scan_commands(struct isotop_scan *scan, void *state)
{
	CLEANUP(files_free)
	struct files files = {
		.line_limit = (size_t)isotop_scan_option_number(scan, "commands.max_bytes"),
	};
	struct commands *commands = state;
	size_t refusals = 0;

	/* That pass visits every process, in scope or not. */
	if (scan_is_periodic(scan) && !scan_is_scoped(scan))
		fingerprints_read(&commands->fingerprints, scan, PROGRAM_SURROUNDING_FINGERPRINTS,
				  &files.fingerprints);
	for (size_t i = 0; i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan);
	     i++) {
		scan_open_process(scan);

		const struct command *command = visit(scan, i, commands, &files);

		refusals += command && command->shown.reading.state == ISOTOP_STATE_KNOWN &&
			    command->shown.exe_state == ISOTOP_STATE_UNREADABLE;
		scan_close_process(scan, i, NULL, 0);
	}
	if (refusals)
		explain_refusals(scan, refusals);
	return 0;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct commands *commands = calloc(1, sizeof(*commands));

	if (!commands || !(commands->users = users_new())) {
		free(commands);
		return -ENOMEM;
	}
	*state = commands;
	return 0;
}

static void teardown(void *state)
{
	struct commands *commands = state;

	users_free(commands->users);
	fingerprints_close(&commands->fingerprints);
	free(commands);
}

const char *commands_membership(const struct isotop_scan *scan, size_t process, int64_t since_ns)
{
	const struct command *command = scan_part(scan, ISOTOP_SOURCE_COMMANDS, PARTS, process);

	return command && *command->membership && command->shown.reading.time_ns >= since_ns ?
		       command->membership :
		       NULL;
}

const struct isotop_command *isotop_snapshot_command(const struct isotop_snapshot *snapshot,
						     size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_COMMANDS, PARTS, process);
}

size_t isotop_snapshot_argument_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_COMMANDS, ARGUMENTS);
}

const struct isotop_argument *isotop_snapshot_argument(const struct isotop_snapshot *snapshot,
						       size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_COMMANDS, ARGUMENTS, index);
}

const char *isotop_snapshot_command_argument(const struct isotop_snapshot *snapshot, size_t process,
					     size_t position)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "arguments");
	const struct isotop_command *part = isotop_snapshot_command(snapshot, process);
	size_t first = 0;

	if (part->command_state != ISOTOP_STATE_KNOWN || position >= part->argument_count)
		return NULL;
	for (size_t end = isotop_snapshot_argument_count(snapshot); first < end;) {
		size_t middle = first + (end - first) / 2;

		if (isotop_snapshot_row_process(snapshot, table, middle) < process)
			first = middle + 1;
		else
			end = middle;
	}
	return isotop_snapshot_argument(snapshot, first + position)->argument;
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_command, __VA_ARGS__)

static const struct isotop_column part_columns[] = {
	COLUMN(command, command, "", 0, "Its arguments, joined by spaces"),
	COLUMN(command, argument_count, "", 0, "Its rows in the table arguments"),
	COLUMN(command, command_truncated, "", 0, "Whether commands.max_bytes cut the command"),
	COLUMN(exe, exe, "", 0, "The path of its program"),
	COLUMN(exe, exe_deleted, "", 0, "Whether that file has been deleted or replaced"),
	COLUMN(user, user, "", 0, "The name of its effective user"),
	COLUMN(cgroup, cgroup, "", 0, "The path of its cgroup; on v1, the deepest of them"),
	COLUMN(unit, unit, "", 0, "Its systemd unit"),
	COLUMN(user_unit, user_unit, "", 0, "Its unit under a user's own systemd"),
	COLUMN(container, container_id, "", 0, "The container that its cgroup is named after"),
	ISOTOP_COLUMN(command, membership, "", ISOTOP_HIDDEN, ""),
	{ 0 },
};

static const struct isotop_column argument_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_argument),
	ISOTOP_COLUMN(isotop_argument, position, "", 0, "From 0, the name that it was called by"),
	ISOTOP_COLUMN(isotop_argument, argument, "", 0, "The argument"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[PARTS] = { .extends = "processes",
		    .columns = part_columns,
		    .row_size = sizeof(struct command) },
	[ARGUMENTS] = { .name = "arguments",
			.description = "One row for each argument of each process",
			.columns = argument_columns,
			.row_size = sizeof(struct isotop_argument) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "commands.max_bytes",
	  .default_value = "32768",
	  .description = "Where a command line is cut",
	  .minimum = 1,
	  .maximum = 16777216 },
	{ 0 },
};

const struct isotop_source commands_source = {
	.name = "commands",
	.description = "Command line, program, user, cgroup, unit and container",
	.bit = ISOTOP_SOURCE_COMMANDS,
	.flags =
		ISOTOP_ON_BY_DEFAULT | SOURCE_EAGER | SOURCE_RUNS(PROGRAM_SURROUNDING_FINGERPRINTS),
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_commands,
	.teardown = teardown,
};
