/*
 * The source `file_locks`. The kernel's table names who took a lock, but all except POSIX locks
 * belong to an open file, which others inherit and which outlives the taker. So holders come from
 * fdinfo, and the table gives the waiters and says which descriptors are worth reading.
 */
#include "model/snapshot.h"
#include "os/pid_namespace.h"
#include "sources/descriptors/flock_wait.h"
#include "sources/descriptors/inspection.h"
#include "sources/descriptors/lock_line.h"
#include "util/map.h"
#include "util/text.h"

enum { LOCKS = INSPECTED_ROWS, PARTS = INSPECTED_TABLES };

/* What a line of the table and a line of fdinfo have in common if they are the same lock. */
struct lock_key {
	uint64_t inode;
	uint64_t range_start;
	uint64_t range_end;
	uint64_t kind;
	uint64_t process; /* ISOTOP_NO_PROCESS stands for any. */
	uint32_t device;
	int32_t taker_pid;
};

struct lock_scan {
	struct inspection inspection;
	struct buffer text;
	struct vector table; /* struct isotop_lock: each that is held, followed by its waiters. */
	struct map inodes;   /* Those in the table. */
	struct map holders;  /* From a key to a row. */
	size_t process;	     /* The last one that had a descriptor examined. */
	bool hides; /* In a container the table leaves out a lock whose taker has exited. */
};

static struct lock_key key_of(const struct isotop_lock *lock, size_t process)
{
	return (struct lock_key){ lock->inode,	   lock->range_start,
				  lock->range_end, (unsigned char)lock->kind[0],
				  process,	   lock->device,
				  lock->taker_pid };
}

static bool is_posix(const struct isotop_lock *lock)
{
	return strcmp(lock->kind, "posix") == 0;
}

static int read_table(struct lock_scan *locks)
{
	struct isotop_scan *scan = locks->inspection.scan;
	int error = file_read(isotop_scan_proc_fd(scan), "locks", &locks->text);

	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/locks: %s", error_text(error));
		return error;
	}
	for (const char *line = locks->text.text; line && *line; line = text_next_line(line)) {
		struct isotop_lock lock = { .fd_state = ISOTOP_STATE_UNREADABLE,
					    .path_state = ISOTOP_STATE_UNREADABLE };

		if (!lock_line_parse(line, &lock)) {
			isotop_scan_explain(scan, "/proc/locks has lines of an unknown form");
			continue;
		}
		if (vector_append(&locks->table, &lock) < 0 ||
		    !map_insert(&locks->inodes, &lock.inode))
			return -ENOMEM;

		/* A sleeper gains a lock when one that shares its open file takes it. */
		struct lock_key key = key_of(&lock, ISOTOP_NO_PROCESS);

		if (!lock.waiting && !is_posix(&lock))
			locks->inspection.fingerprint += hash_bytes(&key, sizeof(key));
	}
	return 0;
}

static bool may_be_locked(const struct descriptor *descriptor, void *data)
{
	const struct lock_scan *locks = data;

	return descriptor->kind == DESCRIPTOR_PATH && (locks->hides || locks->table.count);
}

static bool had_locks(struct isotop_scan *scan, size_t process)
{
	return scan_part(scan, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, process) != NULL;
}

/* Duplicates of a descriptor show the same lock, which gets one row. */
static int add_held(struct lock_scan *locks, int32_t fd, const char *line)
{
	struct inspection *inspection = &locks->inspection;
	struct isotop_lock parsed = { 0 };
	struct statx status;

	if (!lock_line_parse(line, &parsed))
		return 0;

	struct lock_key key = key_of(&parsed, inspection->process);
	struct isotop_lock **row = map_insert(&locks->holders, &key);

	if (row && *row)
		return 0;
	if (!row || !(*row = inspection_add(inspection, fd)))
		return -ENOMEM;

	bool deleted = inspection_stat(inspection, fd, &status) == 0 && status.stx_nlink == 0;

	lock_line_parse(line, *row);
	(*row)->fd_state = ISOTOP_STATE_KNOWN;
	return inspection_path(inspection, fd, deleted, &(*row)->path, &(*row)->path_state);
}

/* A pass that resumes may come to a duplicate of a descriptor from before the cut. */
static int note_carried(struct lock_scan *locks)
{
	const struct inspection *inspection = &locks->inspection;

	locks->process = inspection->process;
	for (size_t i = 0; i < inspection->findings[locks->process].count; i++) {
		const struct isotop_lock *lock = inspection_row(inspection, locks->process, i);
		struct lock_key key = key_of(lock, locks->process);
		const struct isotop_lock **row = map_insert(&locks->holders, &key);

		if (!row)
			return -ENOMEM;
		*row = lock;
	}
	return 0;
}

static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	const struct descriptor_status *seen = inspection->seen;
	struct lock_scan *locks = inspection->data;
	int32_t fd = descriptor->fd;
	struct statx status;

	if (locks->process != inspection->process && note_carried(locks) < 0)
		return -ENOMEM;
	/* The table is newer than the walk, and may show the file's first lock. */
	if (seen && seen->never_locked && !map_find(&locks->inodes, &seen->inode))
		return 0;
	/* By inode alone: on btrfs and overlays, statx and the table disagree about the device. */
	if (!locks->hides && inspection_stat(inspection, fd, &status) == 0 &&
	    !map_find(&locks->inodes, &status.stx_ino))
		return 0;

	int error = inspection_info(inspection, fd, &locks->text);

	for (const char *line = locks->text.text; !error && line; line = text_next_line(line)) {
		if (text_skip(&line, "lock:"))
			error = add_held(locks, fd, line);
	}
	return error;
}

/* Give each process its part, and each lock one holder to name: its taker, or else the first. */
static int add_parts(struct lock_scan *locks)
{
	const struct inspection *inspection = &locks->inspection;

	for (size_t i = 0; i < isotop_scan_process_count(inspection->scan); i++) {
		const struct findings *findings = &inspection->findings[i];

		for (size_t j = 0; j < findings->count; j++) {
			const struct isotop_lock *lock = inspection_row(inspection, i, j);
			struct lock_key key = key_of(lock, ISOTOP_NO_PROCESS);
			const struct isotop_lock **holder = map_insert(&locks->holders, &key);

			if (!holder)
				return -ENOMEM;
			if (!*holder || lock->pid == lock->taker_pid)
				*holder = lock;
		}
		if (!findings->open)
			continue;

		struct isotop_file_locks *part = isotop_scan_add(inspection->scan, PARTS, i);

		if (!part)
			return -ENOMEM;
		part->reading.partial = findings->reading.partial;
		part->reading.resuming = findings->reading.resuming;
		part->locks_held = (uint32_t)findings->count;
		part->locks_held_state = findings->reading.state;
		part->blocked_on_state = ISOTOP_STATE_NONE;
	}
	return 0;
}

/*
 * Add a row that only the table vouches for, and return the part of its process, if it has one.
 * The pid of a waiter or of a POSIX lock is that of a living process; any other may be a
 * stranger's.
 */
static struct isotop_file_locks *add_from_table(struct lock_scan *locks, struct isotop_lock *lock)
{
	struct isotop_scan *scan = locks->inspection.scan;
	size_t process = lock->waiting || is_posix(lock) ?
				 isotop_scan_find_process(scan, lock->taker_pid) :
				 ISOTOP_NO_PROCESS;
	const struct isotop_identity *owner = isotop_scan_process(scan, process);

	lock->reading =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() };
	lock->owner_state = owner ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (!owner) {
		if (!scan_is_scoped(scan))
			scan_add_copy(scan, LOCKS, process, lock);
		return NULL;
	}
	lock->pid = owner->pid;
	lock->start_ticks = owner->start_ticks;
	if (!locks->inspection.findings[process].open)
		return NULL;
	scan_add_copy(scan, LOCKS, process, lock);
	return isotop_scan_add(scan, PARTS, process);
}

static void add_waiter(struct lock_scan *locks, struct isotop_lock *waiter,
		       const struct isotop_lock *held)
{
	waiter->inode = held->inode;
	waiter->device = held->device;
	waiter->path = held->path;
	waiter->path_state = held->path_state;
	waiter->fd_state = ISOTOP_STATE_UNSUPPORTED;

	struct isotop_file_locks *part = add_from_table(locks, waiter);
	bool named = held->owner_state == ISOTOP_STATE_KNOWN;

	/* Several threads can wait, and then a holder with a name says more. */
	if (!part || part->blocked_on > 0)
		return;
	part->blocked_on = named ? held->pid : -1;
	part->blocked_on_start_ticks = named ? held->start_ticks : 0;
	part->blocked_on_state = ISOTOP_STATE_KNOWN;
}

static void join_table(struct lock_scan *locks)
{
	const struct isotop_lock *held = NULL;

	for (size_t i = 0; i < locks->table.count; i++) {
		struct isotop_lock *lock = vector_at(&locks->table, i);

		/* One that is indented further queues behind a waiter, for the same lock. */
		if (lock->waiting) {
			if (held)
				add_waiter(locks, lock, held);
			continue;
		}

		struct lock_key key = key_of(lock, ISOTOP_NO_PROCESS);
		const struct isotop_lock **holder = map_find(&locks->holders, &key);
		struct isotop_file_locks *part = holder ? NULL : add_from_table(locks, lock);

		held = holder ? *holder : lock;
		if (part)
			part->locks_held++;
	}
}

/* A lock that the table leaves out takes its waiters with it, so these are found another way. */
static int add_hidden_waiters(struct lock_scan *locks)
{
	CLEANUP(map_free) struct map hidden = MAP(struct file_key, const struct isotop_lock *);
	struct isotop_scan *scan = locks->inspection.scan;
	const struct isotop_lock *const *held;
	const void *key;

	for (size_t position = 0; (held = map_next(&locks->holders, &position, &key));) {
		const struct isotop_lock *lock = *held;
		struct file_key file;

		if (((const struct lock_key *)key)->process != ISOTOP_NO_PROCESS ||
		    lock->taker_state == ISOTOP_STATE_KNOWN || strcmp(lock->kind, "flock") != 0 ||
		    !file_key_read(scan, isotop_scan_find_process(scan, lock->pid), lock->fd,
				   &file))
			continue;

		const struct isotop_lock **entry = map_insert(&hidden, &file);

		if (!entry)
			return -ENOMEM;
		*entry = lock;
	}
	for (size_t i = 0;
	     hidden.count && i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan);
	     i++) {
		const struct findings *findings = &locks->inspection.findings[i];
		struct isotop_file_locks *part =
			findings->open ? isotop_scan_add(scan, PARTS, i) : NULL;
		struct isotop_lock waiter;
		struct file_key file;

		/* Only a process that has run can have begun to wait. */
		if (part && part->blocked_on_state == ISOTOP_STATE_NONE &&
		    (findings->relisted || had_locks(scan, i)) &&
		    flock_wait_read(scan, i, &waiter, &file) && (held = map_find(&hidden, &file)))
			add_waiter(locks, &waiter, *held);
	}
	return 0;
}

static void lock_scan_free(struct lock_scan *locks)
{
	inspection_free(&locks->inspection);
	buffer_free(&locks->text);
	vector_free(&locks->table);
	map_free(&locks->inodes);
	map_free(&locks->holders);
}

static int scan_file_locks(struct isotop_scan *scan, void *state)
{
	static const struct inspector inspector = {
		.source = ISOTOP_SOURCE_FILE_LOCKS,
		.option = "file_locks.budget",
		.row_size = sizeof(struct isotop_lock),
		.fd_offset = offsetof(struct isotop_lock, fd),
		.selects = may_be_locked,
		.examine = examine,
		.is_due = had_locks,
	};
	CLEANUP(lock_scan_free)
	struct lock_scan locks = {
		.inspection = { scan, &inspector, &locks },
		.table = VECTOR(struct isotop_lock),
		.inodes = MAP(uint64_t, bool),
		.holders = MAP(struct lock_key, struct isotop_lock *),
		.process = ISOTOP_NO_PROCESS,
		.hides = !pid_namespace_is_initial(scan_procfs(scan)),
	};
	int error = read_table(&locks);

	if (!error)
		error = inspection_run(&locks.inspection);
	if (!error)
		error = add_parts(&locks);
	if (error)
		return error;
	join_table(&locks);
	return locks.hides ? add_hidden_waiters(&locks) : 0;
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
	{ 0 },
};

static const struct isotop_column part_columns[] = {
	ISOTOP_COLUMN_IN(isotop_file_locks, locks_held, locks_held, "", ISOTOP_AMOUNT,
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
	[INSPECTED_PROGRESS] = INSPECTION_TABLE("file_locks"),
	[PARTS] = { .extends = "processes",
		    .columns = part_columns,
		    .row_size = sizeof(struct isotop_file_locks) },
	{ 0 },
};

static const struct isotop_option options[] = {
	INSPECTION_OPTION("file_locks"),
	{ 0 },
};

const struct isotop_source file_locks_source = {
	.name = "file_locks",
	.description = "File locks and leases, their holders and who waits for them",
	.bit = ISOTOP_SOURCE_FILE_LOCKS,
	.needs = SOURCE_DESCRIPTORS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.options = options,
	.scan = scan_file_locks,
};
