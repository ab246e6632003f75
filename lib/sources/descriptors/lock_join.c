#include "sources/descriptors/lock_join.h"

#include "scan/driver.h"
#include "sources/descriptors/flock_wait.h"

struct lock_join {
	struct isotop_scan *scan;
	struct lock_table *table;
	int64_t began_ns;
	struct map holders; /* From a key to the row of the holder to name. */
};

/* Give each lock one holder to name: its taker, or else the first. */
static int find_holders(struct lock_join *join)
{
	for (size_t i = 0; i < isotop_scan_process_count(join->scan); i++) {
		size_t count;
		const struct isotop_lock *rows =
			driver_rows(join->scan, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, i, &count);

		for (size_t j = 0; j < count; j++) {
			struct lock_key key = lock_key_of(&rows[j]);
			const struct isotop_lock **holder = map_insert(&join->holders, &key);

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
static struct isotop_file_locks *add_from_table(struct lock_join *join, struct isotop_lock *lock)
{
	struct isotop_scan *scan = join->scan;
	size_t process = lock->waiting || lock_is_posix(lock) ?
				 isotop_scan_find_process(scan, lock->taker_pid) :
				 ISOTOP_NO_PROCESS;
	const struct isotop_identity *owner = isotop_scan_process(scan, process);

	lock->reading =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() };
	lock_table_identify(join->table, lock);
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

static void add_waiter(struct lock_join *join, struct isotop_lock *waiter,
		       const struct isotop_lock *held)
{
	waiter->inode = held->inode;
	waiter->device = held->device;
	waiter->path = held->path;
	waiter->path_state = held->path_state;
	waiter->fd_state = ISOTOP_STATE_UNSUPPORTED;

	struct isotop_file_locks *part = add_from_table(join, waiter);
	bool named = held->owner_state == ISOTOP_STATE_KNOWN;

	/* Several threads can wait, and then a holder with a name says more. */
	if (!part || part->blocked_on > 0)
		return;
	part->blocked_on = named ? held->pid : -1;
	part->blocked_on_start_ticks = named ? held->start_ticks : 0;
	part->blocked_on_state = ISOTOP_STATE_KNOWN;
}

static void add_listed(struct lock_join *join)
{
	const struct isotop_lock *held = NULL;

	for (size_t i = 0; i < join->table->locks.count; i++) {
		struct isotop_lock *lock = vector_at(&join->table->locks, i);

		/* One that is indented further queues behind a waiter, for the same lock. */
		if (lock->waiting) {
			if (held)
				add_waiter(join, lock, held);
			continue;
		}

		struct lock_key key = lock_key_of(lock);
		const struct isotop_lock **holder = map_find(&join->holders, &key);
		struct isotop_file_locks *part = holder ? NULL : add_from_table(join, lock);

		held = holder ? *holder : lock;
		if (part)
			part->locks_held++;
	}
}

/* Only a process that has run can have begun to wait. The table may name what it waits for. */
static bool may_wait_unlisted(struct lock_join *join, size_t process)
{
	struct driven found = driver_find(join->scan, ISOTOP_SOURCE_FILE_LOCKS, process);
	bool had_rows = scan_part(join->scan, ISOTOP_SOURCE_FILE_LOCKS, LOCKS, process) != NULL;
	const struct isotop_file_locks *part = found.read_ns >= join->began_ns || had_rows ?
						       driver_amend(join->scan, process) :
						       NULL;

	return part && part->blocked_on_state == ISOTOP_STATE_NONE;
}

/* A lock that the table leaves out takes its waiters with it, so these are found another way. */
static int add_hidden_waiters(struct lock_join *join)
{
	CLEANUP(map_free) struct map hidden = MAP(struct file_key, const struct isotop_lock *);
	struct isotop_scan *scan = join->scan;
	const struct isotop_lock *const *held;

	for (size_t position = 0; (held = map_next(&join->holders, &position, NULL));) {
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

		if (may_wait_unlisted(join, i) && flock_wait_read(scan, i, &waiter, &file) &&
		    (held = map_find(&hidden, &file)))
			add_waiter(join, &waiter, *held);
	}
	return 0;
}

int lock_join_table(struct isotop_scan *scan, struct lock_table *table, int64_t began_ns)
{
	struct lock_join join = { scan, table, began_ns,
				  MAP(struct lock_key, const struct isotop_lock *) };
	int error = find_holders(&join);

	if (!error)
		add_listed(&join);
	if (!error && table->hides)
		error = add_hidden_waiters(&join);
	map_free(&join.holders);
	return error;
}
