/*
 * The source `file_locks`. The kernel's table names who took a lock, but all except POSIX locks
 * belong to an open file, which others inherit and which outlives the taker. So holders come from
 * fdinfo, and the table gives the waiters and says which descriptors are worth reading.
 *
 * In a container the table leaves out a lock whose taker has exited, so there the fdinfo of every
 * file is worth reading. But no lock can have dropped out while no process has come or gone.
 */
#include "model/snapshot.h"
#include "os/pid_namespace.h"
#include "scan/scan_state.h"
#include "sources/descriptors/flock_wait.h"
#include "sources/descriptors/inspection.h"
#include "sources/descriptors/lock_line.h"
#include "sources/descriptors/open_files.h"
#include "sources/sockets/state.h"
#include "util/map.h"
#include "util/text.h"

/* So many bits pass through the numbers of any JSON reader. */
#define LOCK_ID_MASK ((UINT64_C(1) << 53) - 1)

enum { LOCKS, PARTS };

/* What a line of the table and a line of fdinfo have in common if they are the same lock. */
struct lock_key {
	uint64_t inode;
	uint64_t range_start;
	uint64_t range_end;
	uint64_t kind;
	uint32_t device;
	int32_t taker_pid;
};

struct lock_state {
	struct inspection_state inspection;
	uint64_t searched; /* From searched_mark(), when the fdinfo of every file was last read. */
};

struct lock_scan {
	struct isotop_scan *scan;
	int64_t began_ns;
	uint64_t fingerprint; /* Of the locks in the table that belong to an open file. */
	struct buffer text;
	struct vector table; /* struct isotop_lock: each that is held, followed by its waiters. */
	struct map inodes;   /* The low 32 bits of those in the table. */
	struct map copies;   /* From a key to the number of such locks that the table shows held. */
	struct map holders;  /* From a key to the row of the holder to name. */
	struct map seen;     /* The keys of the first `seen_rows` rows of the visit in hand. */
	size_t seen_rows;
	bool hides;	   /* The table may lack locks. */
	uint64_t turnover; /* Changes when a lock may have dropped out of it. 0 if that is unknown.
			    */
	bool has_turnover;
	bool searches_all; /* Whether the visit in hand must do without the table. */
};

static struct lock_key key_of(const struct isotop_lock *lock)
{
	return (struct lock_key){ lock->inode,	   lock->range_start,
				  lock->range_end, (unsigned char)lock->kind[0],
				  lock->device,	   lock->taker_pid };
}

static bool is_posix(const struct isotop_lock *lock)
{
	return strcmp(lock->kind, "posix") == 0;
}

/* The kernel starts again from the first lock for each page, so a long table is not read to its
 * end. */
static void cut_table(struct lock_scan *locks)
{
	char *last_end = memrchr(locks->text.text, '\n', locks->text.length);

	*(last_end ? last_end + 1 : locks->text.text) = '\0';
	locks->hides = true;
	locks->has_turnover = true;
	isotop_scan_explain(locks->scan, "/proc/locks is longer than file_locks.max_table_bytes, "
					 "so waiters may be missing");
}

static int read_table(struct lock_scan *locks)
{
	struct isotop_scan *scan = locks->scan;
	size_t limit = (size_t)isotop_scan_option_number(scan, "file_locks.max_table_bytes");
	int error = file_read_some(isotop_scan_proc_fd(scan), "locks", limit + 1, &locks->text);

	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/locks: %s", error_text(error));
		return error;
	}
	if (locks->text.length > limit)
		cut_table(locks);
	for (const char *line = locks->text.text; line && *line; line = text_next_line(line)) {
		struct isotop_lock lock = { .fd_state = ISOTOP_STATE_UNREADABLE,
					    .path_state = ISOTOP_STATE_UNREADABLE };

		if (!lock_line_parse(line, &lock)) {
			isotop_scan_explain(scan, "/proc/locks has lines of an unknown form");
			continue;
		}
		if (vector_append(&locks->table, &lock) < 0 ||
		    !map_insert(&locks->inodes, &(uint32_t){ (uint32_t)lock.inode }))
			return -ENOMEM;

		/* A sleeper gains a lock when one that shares its open file takes it. */
		struct lock_key key = key_of(&lock);

		if (lock.waiting || is_posix(&lock))
			continue;
		locks->fingerprint += hash_bytes(&key, sizeof(key));

		size_t *copies = map_insert(&locks->copies, &key);

		if (!copies)
			return -ENOMEM;
		++*copies;
	}
	return 0;
}

static bool table_has(const struct lock_scan *locks, uint64_t inode)
{
	return map_find(&locks->inodes, &(uint32_t){ (uint32_t)inode }) != NULL;
}

static bool may_be_locked(const struct descriptor *descriptor, void *data)
{
	const struct lock_scan *locks = data;

	return descriptor->kind == DESCRIPTOR_PATH && (locks->searches_all || locks->table.count);
}

/* 1 if the process has a row for this lock already, also from before a cut; 0, or -ENOMEM. */
static int has_row(const struct visit *visit, const struct isotop_lock *lock)
{
	struct lock_scan *locks = visit->data;
	struct lock_key key;

	for (; locks->seen_rows < visit->rows.count; locks->seen_rows++) {
		key = key_of(
			*(const struct isotop_lock **)vector_at(&visit->rows, locks->seen_rows));
		if (!map_insert(&locks->seen, &key))
			return -ENOMEM;
	}
	key = key_of(lock);
	return map_find(&locks->seen, &key) != NULL;
}

/*
 * The kernel gives a lock no name, so its key stands in. Read locks can have equal keys. Where the
 * table shows several of one key, or hides them, each holder is taken to have its own.
 */
static void identify(const struct lock_scan *locks, struct isotop_lock *lock)
{
	const struct lock_key key = key_of(lock);
	const size_t *copies = map_find(&locks->copies, &key);
	bool is_unique = strcmp(lock->mode, "write") == 0 || (copies && *copies == 1);
	const uint64_t words[] = { hash_bytes(&key, sizeof(key)), lock->waiting,
				   is_unique ? 0 : (uint32_t)lock->pid };

	lock->lock_id = hash_bytes(words, sizeof(words)) & LOCK_ID_MASK;
	lock->held = !lock->waiting;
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
	identify(inspection->visit->data, row);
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
		return !table_has(locks, descriptor->inode);

	const struct isotop_file *file =
		open_files_find(inspection->visit->scan, inspection->visit->process,
				&inspection->list, descriptor->fd);

	if (file)
		return !table_has(locks, file->inode);
	return inspection_stat(inspection, descriptor->fd, &status) == 0 &&
	       !table_has(locks, status.stx_ino);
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

/* Covers the pids that were given out, but for the threads of `sockets`, and then who is alive. */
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
 * Covers the turnover, and the files of a process if the walk has just read their links; or else
 * is 0. With BPF the walk tells which files were never locked, which saves more.
 */
static uint64_t searched_mark(const struct visit *visit)
{
	struct lock_scan *locks = visit->data;
	struct descriptors list = descriptors_of(visit->scan, visit->process);

	if (!locks->hides || list.fingerprint || !list.status_count)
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

	locks->searches_all = locks->hides && (!mark || mark != state->searched ||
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
	/* A lock can be taken from a sleeper, by one that shares its open file or breaks its lease.
	 */
	visit->again = visit->rows.count > 0;
	return 0;
}

/* Give each lock one holder to name: its taker, or else the first. */
static int find_holders(struct lock_scan *locks)
{
	for (size_t i = 0; i < isotop_scan_process_count(locks->scan); i++) {
		size_t count;
		const struct isotop_lock *rows =
			driver_rows(locks->scan, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, i, &count);

		for (size_t j = 0; j < count; j++) {
			struct lock_key key = key_of(&rows[j]);
			const struct isotop_lock **holder = map_insert(&locks->holders, &key);

			if (!holder)
				return -ENOMEM;
			if (!*holder || rows[j].pid == rows[j].taker_pid)
				*holder = &rows[j];
		}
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
	struct isotop_scan *scan = locks->scan;
	size_t process = lock->waiting || is_posix(lock) ?
				 isotop_scan_find_process(scan, lock->taker_pid) :
				 ISOTOP_NO_PROCESS;
	const struct isotop_identity *owner = isotop_scan_process(scan, process);

	lock->reading =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() };
	identify(locks, lock);
	lock->owner_state = owner ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (!owner) {
		if (!scan_is_scoped(scan))
			scan_add_copy(scan, LOCKS, process, lock);
		return NULL;
	}
	lock->pid = owner->pid;
	lock->start_ticks = owner->start_ticks;

	struct isotop_file_locks *part = driver_amend(scan, process);

	if (!part || part->reading.state != ISOTOP_STATE_KNOWN)
		return NULL;
	return scan_add_copy(scan, LOCKS, process, lock) ? part : NULL;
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

		struct lock_key key = key_of(lock);
		const struct isotop_lock **holder = map_find(&locks->holders, &key);
		struct isotop_file_locks *part = holder ? NULL : add_from_table(locks, lock);

		held = holder ? *holder : lock;
		if (part)
			part->locks_held++;
	}
}

/* Only a process that has run can have begun to wait. The table may name what it waits for. */
static bool may_wait_unlisted(struct lock_scan *locks, size_t process)
{
	struct driven found = driver_find(locks->scan, ISOTOP_SOURCE_FILE_LOCKS, process);
	bool had_rows = scan_part(locks->scan, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, process) != NULL;
	const struct isotop_file_locks *part = found.read_ns >= locks->began_ns || had_rows ?
						       driver_amend(locks->scan, process) :
						       NULL;

	return part && part->blocked_on_state == ISOTOP_STATE_NONE;
}

/* A lock that the table leaves out takes its waiters with it, so these are found another way. */
static int add_hidden_waiters(struct lock_scan *locks)
{
	CLEANUP(map_free) struct map hidden = MAP(struct file_key, const struct isotop_lock *);
	struct isotop_scan *scan = locks->scan;
	const struct isotop_lock *const *held;

	for (size_t position = 0; (held = map_next(&locks->holders, &position, NULL));) {
		const struct isotop_lock *lock = *held;
		struct file_key file;

		if (lock->taker_state == ISOTOP_STATE_KNOWN || strcmp(lock->kind, "flock") != 0 ||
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
		struct isotop_lock waiter;
		struct file_key file;

		if (may_wait_unlisted(locks, i) && flock_wait_read(scan, i, &waiter, &file) &&
		    (held = map_find(&hidden, &file)))
			add_waiter(locks, &waiter, *held);
	}
	return 0;
}

static void lock_scan_free(struct lock_scan *locks)
{
	map_free(&locks->seen);
	buffer_free(&locks->text);
	vector_free(&locks->table);
	map_free(&locks->inodes);
	map_free(&locks->copies);
	map_free(&locks->holders);
}

static int add_table_rows(struct isotop_scan *scan, void *data)
{
	struct lock_scan *locks = data;
	int error = find_holders(locks);

	if (error)
		return error;
	join_table(locks);
	return locks->hides ? add_hidden_waiters(locks) : 0;
}

static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *locks)
{
	return ((const struct lock_scan *)locks)->fingerprint | 1;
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
	struct lock_scan locks = {
		.scan = scan,
		.began_ns = isotop_now_ns(),
		.table = VECTOR(struct isotop_lock),
		.inodes = MAP(uint32_t, bool),
		.copies = MAP(struct lock_key, size_t),
		.holders = MAP(struct lock_key, const struct isotop_lock *),
		.seen = MAP(struct lock_key, bool),
		.hides = !pid_namespace_is_initial(scan_procfs(scan)),
	};
	int error = read_table(&locks);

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
