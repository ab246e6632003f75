/* The source `commands`: command line, executable, user and cgroup. */
#include "sources/process/commands.h"

#include "model/skip.h"
#include "model/snapshot.h"
#include "os/cgroup.h"
#include "os/privilege.h"
#include "os/task.h"
#include "scan/driver.h"
#include "scan/scan_fingerprints.h"
#include "sources/process/users.h"
#include "util/map.h"
#include "util/text.h"

/* A fingerprint misses rare changes, such as a mount that moves, so none is trusted for longer. */
#define MAX_AGE_MS 30000

enum { PARTS, ARGUMENTS };

struct commands {
	struct users *users;
	struct feature_slot fingerprints;
};

/* The private state of a process. Its items are the bytes of its cgroups, from cgroup_pack(). */
struct command_state {
	uint64_t line; /* These three are hashes of what the files gave. */
	uint64_t cgroup;
	uint64_t exe;
	uint64_t exe_key; /* The same for all who run one file by one path. 0 if it is not known. */
	uint64_t uid;
};

/* One scan, and in it what the files of one process gave. */
struct files {
	struct users *users;
	struct fingerprints fingerprints;
	struct map checked_exes; /* The keys of those that this scan has found unchanged. */
	int skipped;		 /* SKIP_* bits. */
	size_t line_limit;
	struct buffer name;
	struct buffer line;
	struct buffer exe;
	struct buffer cgroup;
	struct buffer packed;
	int name_error;
	int line_error;
	int exe_error;
	int cgroup_error;
	bool exe_deleted;
};

static void files_free(struct files *files)
{
	fingerprints_free(&files->fingerprints);
	map_free(&files->checked_exes);
	buffer_free(&files->name);
	buffer_free(&files->line);
	buffer_free(&files->exe);
	buffer_free(&files->cgroup);
	buffer_free(&files->packed);
}

uint8_t commands_set_name(struct isotop_scan *scan, struct cgroup_name name, const char **column)
{
	*column = isotop_scan_string(scan, name.text, name.length);
	return name.length ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static int describe_cgroup(struct visit *visit, struct isotop_command *part)
{
	struct isotop_scan *scan = visit->scan;
	struct files *files = visit->data;
	struct cgroup_membership in;

	if (files->skipped & SKIP_CGROUP)
		return 0;
	if (files->cgroup_error || !cgroup_parse_membership(files->cgroup.text, &in)) {
		part->cgroup_state =
			error_state(files->cgroup_error ? files->cgroup_error : -EBADMSG);
		part->unit_state = part->cgroup_state;
		part->user_unit_state = part->cgroup_state;
		part->container_state = part->cgroup_state;
		visit->fingerprint = 0;
		return 0;
	}
	part->cgroup_state = commands_set_name(scan, cgroup_main_path(&in), &part->cgroup);
	part->unit_state = commands_set_name(scan, cgroup_unit(&in), &part->unit);
	part->user_unit_state = commands_set_name(scan, cgroup_user_unit(&in), &part->user_unit);
	part->container_state = commands_set_name(scan, cgroup_container(&in), &part->container_id);
	cgroup_pack(&in, &files->packed);
	if (files->packed.failed || vector_reserve(&visit->items, files->packed.length + 1) < 0)
		return -ENOMEM;
	visit->items.count = files->packed.length + 1;
	memcpy(visit->items.items, buffer_text(&files->packed), visit->items.count);
	return 0;
}

static void describe_exe(struct isotop_scan *scan, const struct files *files,
			 struct isotop_command *part)
{
	part->exe_state =
		files->exe_error == -ENOENT ? ISOTOP_STATE_NONE : error_state(files->exe_error);
	part->exe = isotop_scan_string(scan, buffer_text(&files->exe), files->exe.length);
	part->exe_deleted = files->exe_deleted;
}

static void describe_program(struct isotop_scan *scan, const struct files *files,
			     struct isotop_command *part)
{
	const char *bytes = buffer_text(&files->line);
	size_t length = files->line_error ? 0 : files->line.length;
	struct program_name program = program_name_find(
		buffer_text(&files->name), files->exe_error ? "" : buffer_text(&files->exe), bytes,
		command_line_parse(bytes, length, files->line_limit));

	part->program_state = error_state(files->name_error);
	part->program = isotop_scan_string(scan, program.text, program.length);
}

/* This turns the NULs of the line into spaces. */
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

static void read_cgroup(int at, const char *path, struct files *files)
{
	files->cgroup_error =
		files->skipped & SKIP_CGROUP ? -ENOENT : file_read_record(at, path, &files->cgroup);
}

static void read_exe(int folder, bool has_exe, struct files *files)
{
	/* The name of the program is completed from the executable. */
	bool is_wanted = ~files->skipped & (SKIP_EXE | SKIP_PROGRAM);

	files->exe_error = has_exe && is_wanted ?
				   task_read_path(folder, "exe", &files->exe, &files->exe_deleted) :
				   -ENOENT;
}

static uint64_t hash_file(const struct buffer *text, int error)
{
	return error ? (uint64_t)error : hash_bytes(buffer_text(text), text->length);
}

static uint64_t hash_exe(const struct files *files)
{
	return hash_file(&files->exe, files->exe_error) + (!files->exe_error && files->exe_deleted);
}

static uint64_t read_exe_key(int folder, const struct files *files)
{
	struct statx file;

	if (files->exe_error || file_status(folder, "exe", STATX_INO, &file) < 0)
		return 0;

	const uint64_t words[] = { hash_exe(files), file.stx_ino, file.stx_dev_major,
				   file.stx_dev_minor };

	return hash_bytes(words, sizeof(words));
}

static int read_name(struct visit *visit, struct buffer *name)
{
	int error = procfs_read(visit->procfs, visit->pid, "comm", name);

	if (!error && name->length && name->text[name->length - 1] == '\n')
		name->text[--name->length] = '\0';
	return error;
}

static void read_line(int at, const char *path, struct files *files)
{
	files->line_error = file_read_some_of_record(at, path, files->line_limit + 1, &files->line);
}

/* The folder of a process, and what has been read of it besides `struct files`. */
struct opened {
	struct task task;
	uint32_t uid;
	int uid_error;
	bool has_exe;
};

static void opened_close(struct opened *opened)
{
	task_close(&opened->task);
}

/* Without `status`, which costs more than all the other files together. */
static void open_lightly(struct visit *visit, struct opened *opened)
{
	struct files *files = visit->data;

	opened->task.fd = file_open_directory(visit->procfs->fd, proc_path(visit->pid, "").text);
	opened->uid_error = task_read_owner(visit->procfs, opened->task.fd, &opened->uid);
	opened->has_exe = true;
	files->line_error = opened->uid_error;
	/* Second, so that it fails if the process had gone and its folder had no owner. */
	if (!opened->uid_error)
		read_line(opened->task.fd, "cmdline", files);
}

/* Tells a kernel thread, a zombie and a process whose main thread has ended from each other. */
static int open_with_status(struct visit *visit, struct opened *opened)
{
	struct files *files = visit->data;
	uint32_t real_uid;

	opened_close(opened);

	int error = task_open(&opened->task, visit->procfs, visit->pid, &visit->text);
	const char *status = buffer_text(&visit->text);

	if (error)
		return error;
	opened->uid_error = opened->task.status_error;
	if (!opened->uid_error && !task_parse_ids(status, "Uid", &real_uid, &opened->uid))
		opened->uid_error = -EBADMSG;
	read_line(opened->task.fd, "cmdline", files);
	opened->has_exe = files->line.length || task_has_memory(status);
	return fatal_only(files->line_error);
}

static int read_files(struct visit *visit, struct opened *opened)
{
	struct files *files = visit->data;

	open_lightly(visit, opened);

	int error = files->line_error || !files->line.length ? open_with_status(visit, opened) : 0;

	if (!error && !(files->skipped & SKIP_PROGRAM)) {
		files->name_error = read_name(visit, &files->name);
		error = fatal_only(files->name_error);
	}
	if (error)
		return error;
	read_cgroup(opened->task.fd, "cgroup", files);
	read_exe(opened->task.fd, opened->has_exe, files);
	return fatal_only(files->cgroup_error) ? files->cgroup_error : fatal_only(files->exe_error);
}

static int read_afresh(struct visit *visit)
{
	CLEANUP(opened_close) struct opened opened = { .task.fd = -1 };
	struct command_state *state = visit->state;
	struct files *files = visit->data;
	int error = read_files(visit, &opened);
	struct isotop_command *part = error ? NULL : visit_part(visit);

	visit->again = true;
	if (!part)
		return error ? error : -ENOMEM;
	*state = (struct command_state){
		.line = hash_file(&files->line, files->line_error),
		.cgroup = hash_file(&files->cgroup, files->cgroup_error),
		.exe = hash_exe(files),
		.exe_key = read_exe_key(opened.task.fd, files),
		.uid = opened.uid,
	};
	if (!(files->skipped & SKIP_PROGRAM))
		describe_program(visit->scan, files, part);
	describe_line(visit->scan, visit->process, files, part);
	if (!(files->skipped & SKIP_EXE))
		describe_exe(visit->scan, files, part);
	part->user_state = error_state(opened.uid_error);
	if (!opened.uid_error && !isotop_scan_cancelled(visit->scan)) {
		part->user_state = users_name(files->users, visit->scan, opened.uid, &part->user);
		/* Otherwise its command line and uid stay as they are until it runs. */
		visit->again = opened.task.through_thread || files->line_error ||
			       files->name_error || part->user_state == ISOTOP_STATE_UNREADABLE;
	}
	return describe_cgroup(visit, part);
}

static const struct fingerprint_record *find_record(const struct isotop_scan *scan, size_t process,
						    const struct files *files)
{
	return fingerprints_find(&files->fingerprints, isotop_scan_process(scan, process)->pid);
}

/* A process that runs can rewrite its command line, and change its user and its name. */
static bool has_same_line_and_user(struct visit *visit)
{
	const struct command_state *state = visit->state;
	struct files *files = visit->data;
	const struct fingerprint_record *record = find_record(visit->scan, visit->process, files);
	uint32_t uid = record->uid;

	/* A new name shows as CHANGE_EXEC, unless the publisher gives no names. */
	if (!isotop_scan_process(visit->scan, visit->process)->name_hash)
		return false;
	if (!record->fingerprint && procfs_read_owner(visit->procfs, visit->pid, &uid) < 0)
		return false;
	read_line(visit->procfs->fd, proc_path(visit->pid, "cmdline").text, files);
	return uid == state->uid && hash_file(&files->line, files->line_error) == state->line;
}

/* Sleepers that run the same file by the same path are checked as one. */
static bool has_same_exe(struct visit *visit)
{
	const struct isotop_command *last = visit_last_part(visit);
	const struct command_state *state = visit->state;
	struct files *files = visit->data;
	bool is_shared = state->exe_key && visit->changes == CHANGE_POSSIBLE;

	if (last->exe_state == ISOTOP_STATE_NONE ||
	    (is_shared && map_find(&files->checked_exes, &state->exe_key)))
		return true;

	CLEANUP(close_fd)
	int folder = file_open_directory(visit->procfs->fd, proc_path(visit->pid, "").text);

	if (folder < 0)
		return false;
	read_exe(folder, true, files);
	if (hash_exe(files) != state->exe)
		return false;
	if (is_shared)
		map_insert(&files->checked_exes, &state->exe_key);
	return true;
}

/* Others can move a process or delete its program, as a fingerprint shows, or rename its user. */
static bool is_unchanged(struct visit *visit)
{
	const struct isotop_command *last = visit_last_part(visit);
	const struct command_state *state = visit->state;
	struct files *files = visit->data;
	const char *user = "";

	if ((last->cgroup_state != ISOTOP_STATE_KNOWN && last->cgroup_state != ISOTOP_STATE_OFF) ||
	    ((visit->changes & CHANGE_RAN) && !has_same_line_and_user(visit)))
		return false;
	if (visit->changes == CHANGE_RAN)
		return true;
	read_cgroup(visit->procfs->fd, proc_path(visit->pid, "cgroup").text, files);
	if (hash_file(&files->cgroup, files->cgroup_error) != state->cgroup || !has_same_exe(visit))
		return false;
	return !(visit->changes & CHANGE_AGE) ||
	       (users_name(files->users, visit->scan, (uint32_t)state->uid, &user) ==
			last->user_state &&
		strcmp(user, last->user) == 0);
}

static int read_process(struct visit *visit)
{
	if (!(visit->changes & (CHANGE_NEW | CHANGE_EXEC | CHANGE_UNFINISHED))) {
		if (is_unchanged(visit))
			return VISIT_UNCHANGED;
		/* Looking up the user has ended the announcement. */
		if (!isotop_scan_enter(visit->scan, visit->process))
			return VISIT_POSTPONED;
	}
	return read_afresh(visit);
}

static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *files)
{
	return find_record(scan, process, files)->fingerprint;
}

/* Not left to `reads`, which would blame this link for a failure of the user database too. */
static void explain_refusals(struct isotop_scan *scan)
{
	CLEANUP(buffer_free) struct buffer advice = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		const struct isotop_command *part =
			driver_find(scan, ISOTOP_SOURCE_COMMANDS, i).part;

		count += part && part->reading.state == ISOTOP_STATE_KNOWN &&
			 part->exe_state == ISOTOP_STATE_UNREADABLE;
	}
	if (!count)
		return;
	capability_advise("CAP_SYS_PTRACE", &advice);
	isotop_scan_explain(scan, "cannot read /proc/PID/exe of %zu process%s: %s", count,
			    count == 1 ? "" : "es", buffer_text(&advice));
}

static int scan_commands(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.invalidated_by = CHANGE_RAN | CHANGE_EXEC | CHANGE_FINGERPRINT | CHANGE_POSSIBLE,
		.max_age_ms = MAX_AGE_MS,
		.state_size = sizeof(struct command_state),
		.item_size = 1,
		.fingerprint = find_fingerprint,
		.read = read_process,
	};
	struct commands *commands = state;
	CLEANUP(files_free)
	struct files files = {
		.users = commands->users,
		.checked_exes = MAP(uint64_t, bool),
		.skipped = skip_parse(isotop_scan_option_text(scan, "skip")),
		.line_limit = (size_t)isotop_scan_option_number(scan, "commands.max_bytes"),
	};

	if (scan_is_periodic(scan))
		scan_read_fingerprints(scan, FEATURE_SURROUNDING_FINGERPRINTS,
				       &commands->fingerprints, &files.fingerprints);

	int error = driver_run(scan, &driver, &files);

	if (!error)
		explain_refusals(scan);
	return error;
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
	feature_slot_close(&commands->fingerprints);
	free(commands);
}

const char *commands_membership(const struct isotop_scan *scan, size_t process)
{
	struct driven found = driver_find(scan, ISOTOP_SOURCE_COMMANDS, process);

	return found.item_count ? found.items : NULL;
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

	if (part->command_state != ISOTOP_STATE_KNOWN || position >= part->argument_count)
		return NULL;
	return snapshot_packed_string(snapshot, table,
				      snapshot_first_row_of(snapshot, table, process) + position);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_command, __VA_ARGS__)

static const struct isotop_column part_columns[] = {
	COLUMN(command, command, "", 0, "Its arguments, joined by spaces"),
	COLUMN(command, argument_count, "", 0, "Its rows in the table arguments"),
	COLUMN(command, command_truncated, "", 0, "Whether commands.max_bytes cut the command"),
	COLUMN(program, program, "", 0, "Its name, without the kernel's cut at 15 bytes"),
	COLUMN(exe, exe, "", 0, "The path of its program"),
	COLUMN(exe, exe_deleted, "", 0, "Whether that file has been deleted or replaced"),
	COLUMN(user, user, "", 0, "The name of its effective user, or else the number"),
	COLUMN(cgroup, cgroup, "", 0, "The path of its cgroup; on v1, the deepest of them"),
	COLUMN(unit, unit, "", 0, "Its systemd unit"),
	COLUMN(user_unit, user_unit, "", 0, "Its unit under a user's own systemd"),
	COLUMN(container, container_id, "", 0, "The container that its cgroup is named after"),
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
		    .row_size = sizeof(struct isotop_command),
		    .flags = TABLE_SKIPS_COLUMNS },
	[ARGUMENTS] = { .name = "arguments",
			.description = "One row for each argument of each process",
			.columns = argument_columns,
			.row_size = sizeof(struct isotop_argument),
			.flags = TABLE_PACKED },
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
	.flags = ISOTOP_ON_BY_DEFAULT | SOURCE_EAGER | SOURCE_READS_MEMORY |
		 SOURCE_RUNS(FEATURE_SURROUNDING_FINGERPRINTS),
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_commands,
	.teardown = teardown,
};
