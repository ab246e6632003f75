#include "sources/descriptors/lock_table.h"

#include "os/file.h"
#include "os/pid_namespace.h"
#include "sources/descriptors/lock_line.h"
#include "util/text.h"

/* So many bits pass through the numbers of any JSON reader. */
#define LOCK_ID_MASK ((UINT64_C(1) << 53) - 1)

struct lock_key lock_key_of(const struct isotop_lock *lock)
{
	return (struct lock_key){ lock->inode,	   lock->range_start,
				  lock->range_end, (unsigned char)lock->kind[0],
				  lock->device,	   lock->taker_pid };
}

bool lock_is_posix(const struct isotop_lock *lock)
{
	return strcmp(lock->kind, "posix") == 0;
}

/* For each page the kernel starts again from the first lock, so a long table is cut. */
static void keep_whole_lines(struct buffer *text)
{
	char *last_end = memrchr(text->text, '\n', text->length);

	*(last_end ? last_end + 1 : text->text) = '\0';
}

int lock_table_read(struct lock_table *table, struct isotop_scan *scan)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	size_t limit = (size_t)isotop_scan_option_number(scan, "file_locks.max_table_bytes");
	int error = file_read_some(isotop_scan_proc_fd(scan), "locks", limit + 1, &text);

	*table = (struct lock_table){ .locks = VECTOR(struct isotop_lock),
				      .inodes = MAP(uint32_t, bool),
				      .copies = MAP(struct lock_key, size_t) };
	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/locks: %s", error_text(error));
		return error;
	}
	table->is_cut = text.length > limit;
	table->hides = table->is_cut || !pid_namespace_is_initial(scan_procfs(scan));
	if (table->is_cut) {
		keep_whole_lines(&text);
		isotop_scan_explain(scan, "/proc/locks is longer than file_locks.max_table_bytes, "
					  "so waiters may be missing");
	}
	for (const char *line = text.text; line && *line; line = text_next_line(line)) {
		struct isotop_lock lock = { .fd_state = ISOTOP_STATE_UNREADABLE,
					    .path_state = ISOTOP_STATE_UNREADABLE };

		if (!lock_line_parse(line, &lock)) {
			isotop_scan_explain(scan, "/proc/locks has lines of an unknown form");
			continue;
		}
		if (vector_append(&table->locks, &lock) < 0 ||
		    !map_insert(&table->inodes, &(uint32_t){ (uint32_t)lock.inode }))
			return -ENOMEM;

		/* A sleeper gains a lock when a process that shares its open file locks it. */
		struct lock_key key = lock_key_of(&lock);

		if (lock.waiting || lock_is_posix(&lock))
			continue;
		table->fingerprint += hash_bytes(&key, sizeof(key));

		size_t *copies = map_insert(&table->copies, &key);

		if (!copies)
			return -ENOMEM;
		++*copies;
	}
	return 0;
}

void lock_table_free(struct lock_table *table)
{
	vector_free(&table->locks);
	map_free(&table->inodes);
	map_free(&table->copies);
}

bool lock_table_has_inode(const struct lock_table *table, uint64_t inode)
{
	return map_find(&table->inodes, &(uint32_t){ (uint32_t)inode }) != NULL;
}

/*
 * The kernel gives a lock no name, so its key stands in. Read locks can have equal keys. Where the
 * table shows several of one key, or hides them, each holder is taken to have its own.
 */
void lock_table_identify(const struct lock_table *table, struct isotop_lock *lock)
{
	const struct lock_key key = lock_key_of(lock);
	const size_t *copies = map_find(&table->copies, &key);
	bool is_unique = strcmp(lock->mode, "write") == 0 || (copies && *copies == 1);
	const uint64_t words[] = { hash_bytes(&key, sizeof(key)), lock->waiting,
				   is_unique ? 0 : (uint32_t)lock->pid };

	lock->lock_id = hash_bytes(words, sizeof(words)) & LOCK_ID_MASK;
	lock->held = !lock->waiting;
}
