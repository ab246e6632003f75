/*
 * The source `file_locks`. The kernel's table names who took a lock, but all except POSIX locks
 * belong to an open file, which others inherit and which outlives the taker. So holders come from
 * fdinfo, and the table gives the waiters and says which descriptors are worth reading.
 *
 * In a container the table leaves out a lock whose taker has exited, so there the fdinfo of every
 * file is worth reading. But no lock can have dropped out while no process has come or gone.
 */
#include "model/snapshot.h"
#include "scan/scan_state.h"
#include "sources/descriptors/inspection.h"
#include "sources/descriptors/lock_join.h"
#include "sources/descriptors/lock_line.h"
#include "sources/descriptors/open_files.h"
#include "sources/sockets/state.h"
#include "util/text.h"

struct lock_state {
	struct inspection_state inspection;
	uint64_t searched; /* From searched_mark(), when the fdinfo of every file was last read. */
};

struct lock_scan {
	int64_t began_ns;
	struct lock_table table;
	struct buffer text;
	struct map seen; /* The keys of the first `seen_rows` rows of the visit in hand. */
	size_t seen_rows;
	uint64_t turnover; /* Changes when a lock may have left the table. 0 if that is unknown. */
	bool has_turnover;
	bool searches_all; /* Whether the visit in hand must do without the table. */
};

static bool may_be_locked(const struct descriptor *descriptor, void *data)
{
	const struct lock_scan *locks = data;

	return descriptor->kind == DESCRIPTOR_PATH &&
	       (locks->searches_all || locks->table.locks.count);
}

/* 1 if the process has a row for this lock already, also from before a cut; 0, or -ENOMEM. */
static int has_row(const struct visit *visit, const struct isotop_lock *lock)
{
	struct lock_scan *locks = visit->data;
	struct lock_key key;

	for (; locks->seen_rows < visit->rows.count; locks->seen_rows++) {
		key = lock_key_of(
			*(const struct isotop_lock **)vector_at(&visit->rows, locks->seen_rows));
		if (!map_insert(&locks->seen, &key))
			return -ENOMEM;
	}
	key = lock_key_of(lock);
	return map_find(&locks->seen, &key) != NULL;
}

/* Duplicates of a descriptor show the same lock, which gets one row. */
static int add_held(struct inspection *inspection, int32_t fd, const char *line)
{
	struct isotop_lock parsed = { 0 };
	struct statx status;
	int found = lock_line_parse(line, &parsed) ? has_row(inspection->visit, &parsed) : 1;

	if (found)
		return LEAST(found, 0);

	int error = inspection_stat(inspection, fd, &status);
	struct isotop_lock *row = visit_add(inspection->visit, fd);

	if (!row || error_is_exhaustion(error))
		return row ? error : -ENOMEM;
	lock_line_parse(line, row);
	lock_table_identify(&((struct lock_scan *)inspection->visit->data)->table, row);
	row->fd_state = ISOTOP_STATE_KNOWN;
	error = inspection_path(inspection, fd, error ? NULL : &status, &row->path,
				&row->path_state);
	return LEAST(error, 0);
}

/* By inode alone: on btrfs and overlays, statx and the table disagree about the device. */
static bool is_absent_from_table(struct inspection *inspection, const struct descriptor *descriptor)
{
	const struct lock_scan *locks = inspection->visit->data;
	struct statx status;

	if (descriptor->inode)
		return !lock_table_has_inode(&locks->table, descriptor->inode);

	const struct isotop_file *file =
		open_files_find(inspection->visit->scan, inspection->visit->process,
				&inspection->list, descriptor->fd);

	if (file)
		return !lock_table_has_inode(&locks->table, file->inode);
	return inspection_stat(inspection, descriptor->fd, &status) == 0 &&
	       !lock_table_has_inode(&locks->table, status.stx_ino);
}

static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	struct lock_scan *locks = inspection->visit->data;
	int32_t fd = descriptor->fd;
	/* The table is newer than the walk, and may show the file's first lock. */
	bool was_unlocked =
		descriptor->never_locked && (inspection->seen || inspection->list.fingerprint);

	if ((was_unlocked || !locks->searches_all) && is_absent_from_table(inspection, descriptor))
		return 0;

	int error = inspection_info(inspection, fd, &locks->text);

	for (const char *line = locks->text.text; !error && line; line = text_next_line(line)) {
		if (text_skip(&line, "lock:"))
			error = add_held(inspection, fd, line);
	}
	return error;
}

/* A hash of the last pid that was given out, less the threads of `sockets`, and of who is alive. */
static uint64_t read_turnover(const struct isotop_scan *scan)
{
	const struct sockets_state *sockets = scan_state_of(scan, ISOTOP_SOURCE_SOCKETS);
	const struct procfs *procfs = scan_procfs(scan);
	int64_t last_pid;

	if (!procfs->own_namespace ||
	    file_read_number(procfs->fd, "sys/kernel/ns_last_pid", &last_pid) < 0)
		return 0;
	last_pid -= sockets ? sockets->inventory.threads_started : 0;

	CLEANUP(directory_close) struct directory root;
	uint64_t turnover = hash_bytes(&last_pid, sizeof(last_pid));
	struct directory_entry entry;

	directory_open(&root, procfs->fd, ".");
	while (directory_next(&root, &entry))
		turnover += hash_bytes(&entry.number, sizeof(entry.number));
	return root.error ? 0 : turnover;
}

/*
 * A hash of the turnover and of a process's files, or 0. While it stands, the table hides no new
 * lock of that process. It needs links that the walk has just read. With BPF the walk tells which
 * files were never locked, which saves more.
 */
static uint64_t searched_mark(const struct visit *visit)
{
	struct lock_scan *locks = visit->data;
	struct descriptors list = descriptors_of(visit->scan, visit->process);

	if (!locks->table.hides || locks->table.is_cut || list.fingerprint || !list.status_count)
		return 0;
	if (!locks->has_turnover)
		locks->turnover = read_turnover(visit->scan);
	locks->has_turnover = true;

	uint64_t mark = locks->turnover;

	for (size_t i = 0; mark && i < list.status_count; i++)
		mark += hash_bytes(list.statuses[i].link, strlen(list.statuses[i].link)) *
			(2 * (uint64_t)list.statuses[i].fd + 1);
	return mark;
}

static int read_process(struct visit *visit)
{
	struct lock_scan *locks = visit->data;
	struct lock_state *state = visit->state;
	uint64_t mark = searched_mark(visit);

	locks->searches_all =
		locks->table.hides && (!mark || mark != state->searched ||
				       (visit->changes & (CHANGE_AGE | CHANGE_UNFINISHED)));
	state->searched = mark;
	map_free(&locks->seen);
	locks->seen_rows = 0;

	int error = inspection_run(&(struct inspection){ visit, may_be_locked, examine });
	struct isotop_file_locks *part = visit_part(visit);

	if (error)
		return error;
	/* The table can say what a process waits for, even where its descriptors are unreadable. */
	part->locks_held = (uint32_t)visit->rows.count;
	part->locks_held_state = part->reading.state;
	part->blocked_on_state = ISOTOP_STATE_NONE;
	part->reading.state = ISOTOP_STATE_KNOWN;
	/* A process that shares a sleeper's open file, or breaks its lease, can take its lock. */
	visit->again = visit->rows.count > 0;
	return 0;
}

static void lock_scan_free(struct lock_scan *locks)
{
	lock_table_free(&locks->table);
	buffer_free(&locks->text);
	map_free(&locks->seen);
}

static int add_table_rows(struct isotop_scan *scan, void *data)
{
	struct lock_scan *locks = data;

	return lock_join_table(scan, &locks->table, locks->began_ns);
}

static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *locks)
{
	return ((const struct lock_scan *)locks)->table.fingerprint | 1;
}

static int scan_file_locks(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.invalidated_by = CHANGE_DESCRIPTORS | CHANGE_RAN | CHANGE_FINGERPRINT,
		.max_age_option = "descriptors.max_idle_age_ms",
		.budget = "file_locks.budget",
		.state_size = sizeof(struct lock_state),
		.keyed_table = LOCKS,
		.key_offset = offsetof(struct isotop_lock, fd),
		.fingerprint = find_fingerprint,
		.read = read_process,
		.finish = add_table_rows,
	};
	CLEANUP(lock_scan_free)
	struct lock_scan locks = { .began_ns = isotop_now_ns(),
				   .seen = MAP(struct lock_key, bool) };
	int error = lock_table_read(&locks.table, scan);

	return error ? error : inspection_scan(scan, ISOTOP_SOURCE_FILE_LOCKS, &driver, &locks);
}

const struct isotop_file_locks *isotop_snapshot_file_locks(const struct isotop_snapshot *snapshot,
							   size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_FILE_LOCKS, PARTS, process);
}

size_t isotop_snapshot_lock_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_FILE_LOCKS, LOCKS);
}

const struct isotop_lock *isotop_snapshot_lock(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, index);
}

static const struct isotop_column lock_columns[] = {
	ISOTOP_COLUMN_IN(isotop_lock, owner, pid, "", ISOTOP_OWNER,
			 "The process that holds it or waits for it"),
	ISOTOP_COLUMN_IN(isotop_lock, owner, start_ticks, "ticks", 0,
			 "Its start time, which completes its identity"),
	ISOTOP_COLUMN(isotop_lock, kind, "", 0, "posix, flock, ofd, lease or delegation"),
	ISOTOP_COLUMN(isotop_lock, mode, "", 0,
		      "read or write; unlock for a lease that is being broken"),
	ISOTOP_COLUMN(isotop_lock, waiting, "", 0, "Whether it is waited for, and not held"),
	ISOTOP_COLUMN_IN(isotop_lock, path, path, "", 0, "The file, as its holder has it open"),
	ISOTOP_COLUMN_IN(isotop_lock, fd, fd, "", 0, "The descriptor that it is held through"),
	ISOTOP_COLUMN(isotop_lock, range_start, "bytes", 0, "The first byte that it covers"),
	ISOTOP_COLUMN_IN(isotop_lock, range_end, range_end, "bytes", 0,
			 "The last; none for the end of the file"),
	ISOTOP_COLUMN(isotop_lock, device, "", 0, "The device of the file system"),
	ISOTOP_COLUMN(isotop_lock, inode, "", 0, "The file's number in it"),
	ISOTOP_COLUMN_IN(isotop_lock, taker, taker_pid, "", 0,
			 "The process that asked for it, which may have exited since"),
	ISOTOP_COLUMN(isotop_lock, lock_id, "", ISOTOP_OBJECT,
		      "The same for each holder of one lock, within a snapshot"),
	ISOTOP_COLUMN(isotop_lock, held, "", 0, "1 for a holder, and 0 for a waiter"),
	{ 0 },
};

static const struct isotop_column part_columns[] = {
	ISOTOP_SUM_COLUMN_IN(isotop_file_locks, locks_held, locks_held, "", "locks held",
			     "File locks and leases that it holds"),
	ISOTOP_COLUMN_IN(isotop_file_locks, blocked_on, blocked_on, "", ISOTOP_PEER,
			 "The holder of the lock that it waits for; -1 if that cannot be named"),
	ISOTOP_COLUMN_IN(isotop_file_locks, blocked_on, blocked_on_start_ticks, "ticks", 0,
			 "That holder's start time; 0 beside -1"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LOCKS] = { .name = "locks",
		    .description = "One row for each holder of a file lock, and each waiter",
		    .columns = lock_columns,
		    .row_size = sizeof(struct isotop_lock) },
	[PARTS] = { .extends = "processes",
		    .columns = part_columns,
		    .row_size = sizeof(struct isotop_file_locks) },
	{ 0 },
};

static const struct isotop_option options[] = {
	INSPECTION_OPTION("file_locks"),
	{ .name = "file_locks.max_table_bytes",
	  .default_value = "524288",
	  .description =
		  "The most of /proc/locks to read in one cycle; a lock takes about 55 bytes",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source file_locks_source = {
	.name = "file_locks",
	.description = "File locks and leases, their holders and who waits for them",
	.bit = ISOTOP_SOURCE_FILE_LOCKS,
	.needs = SOURCE_DESCRIPTORS,
	.optional_needs = ISOTOP_SOURCE_OPEN_FILES | ISOTOP_SOURCE_SOCKETS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.options = options,
	.scan = scan_file_locks,
};
