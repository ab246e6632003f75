/* Loading the embedded BPF programs. */
#pragma once

#include "util/buffer.h"

enum program {
	PROGRAM_TASKS,
	PROGRAM_FILES,
	PROGRAM_FILE_FINGERPRINTS,
	PROGRAM_SURROUNDING_FINGERPRINTS,
	PROGRAM_COUNT
};

/* Programs that were loaded ahead. Any thread may take one, by exchanging it for -1. */
struct spare_programs {
	unsigned wanted; /* A bit for each. */
	atomic_int fds[PROGRAM_COUNT];
};

/* Close all but those with a bit in `kept`. */
static inline void spare_programs_close(struct spare_programs *spares, unsigned kept)
{
	for (enum program program = 0; program < PROGRAM_COUNT; program++) {
		if (!(kept & 1U << program))
			close_fd(&(int){ atomic_exchange(&spares->fds[program], -1) });
	}
}

/*
 * Returns the descriptor of the loaded program, or a negative errno after adding the cause to
 * `reason`. `max_idle_ns` is for the task program. Most of the time and memory that a load takes
 * go into the kernel's types, so it also loads the wanted `spares` where it can. They may be NULL.
 */
int program_load(enum program program, int64_t max_idle_ns, struct spare_programs *spares,
		 struct buffer *reason);
