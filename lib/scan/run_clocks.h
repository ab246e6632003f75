/*
 * The CPU clocks of the processes of one cycle, which tell every source who has run. They are the
 * frame's where a sample has just read them. Otherwise each is asked of the kernel once, when a
 * source first wants it.
 */
#pragma once

#include "model/identity_set.h"
#include "os/procfs.h"

struct run_clocks {
	atomic_uint references;
	struct identity_set *scanned;
	_Atomic uint64_t cpu_ns[];
};

/* NULL without memory. */
struct run_clocks *run_clocks_new(struct identity_set *scanned);
struct run_clocks *run_clocks_ref(struct run_clocks *clocks);
void run_clocks_unref(struct run_clocks *clocks);

/* Keep a clock that was learnt in passing, unless one is known already. 0 stands for none. */
void run_clocks_offer(struct run_clocks *clocks, size_t process, uint64_t cpu_ns);

/*
 * For a caller who asks whether a process has run since its clock showed `last_ns`, which is 0 if
 * there is no earlier reading. Returns 0 if the clock cannot be read.
 *
 * If the last sample has seen the process run since then, its reading is given, however old. That
 * spares the dearest clocks: the kernel sums all the threads of a process for each read.
 */
uint64_t run_clocks_read(struct run_clocks *clocks, const struct procfs *procfs, size_t process,
			 uint64_t last_ns);
