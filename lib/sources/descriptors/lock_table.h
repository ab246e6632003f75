/* The kernel's table of file locks, /proc/locks, as one scan has read it. */
#pragma once

#include <isotop/file_locks.h>

#include "scan/scan.h"
#include "util/map.h"
#include "util/vector.h"

/* What a line of the table and a line of fdinfo have in common if they are the same lock. */
struct lock_key {
	uint64_t inode;
	uint64_t range_start;
	uint64_t range_end;
	uint64_t kind;
	uint32_t device;
	int32_t taker_pid;
};

struct lock_table {
	struct vector locks;  /* struct isotop_lock: each that is held, followed by its waiters. */
	struct map inodes;    /* The low 32 bits of those that it names. */
	struct map copies;    /* From a key to the number of such locks that it shows held. */
	uint64_t fingerprint; /* Of its locks that belong to an open file. */
	bool is_cut;	      /* It is longer than file_locks.max_table_bytes. */
	bool hides;	      /* It may lack locks: it is cut, or is a container's. */
};

/* Free the table whether or not this fails. */
int lock_table_read(struct lock_table *table, struct isotop_scan *scan);
void lock_table_free(struct lock_table *table);

bool lock_table_has_inode(const struct lock_table *table, uint64_t inode);

/* Set the `lock_id` and `held` of a row that has its owner. */
void lock_table_identify(const struct lock_table *table, struct isotop_lock *lock);

struct lock_key lock_key_of(const struct isotop_lock *lock);
bool lock_is_posix(const struct isotop_lock *lock);
