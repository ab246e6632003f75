/* The connector answers only outside the sandbox, so its tests look at their own children alone. */
#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/story.h"

#define EVENTS(...) COLLECTOR("without=all", "demand=life_events", __VA_ARGS__)
#define WITHOUT_BPF "frame_path=cpuclock"
/* The machine's other processes would only make these tests slow. */
#define OWN_TREE test_format("scope.tree=%d", getpid())

static inline bool has_records(const struct story *story)
{
	return !has_name(isotop_snapshot_missing(story->last), "exit_records");
}

static inline uint64_t dropped(const struct story *story)
{
	return isotop_snapshot_life_events_loss(story->last)->life_events_dropped;
}

/* How the nth of a brood ends: by this signal, or for 0 with its number as the code. */
static inline int signal_of(int number)
{
	static const int signals[] = { 0, SIGKILL, 0, SIGTERM, 0, SIGUSR1, 0 };

	return signals[number % (int)COUNT_OF(signals)];
}

static inline void raise_brood(struct child *self)
{
	child_pause(self);
	for (int number = 0; number < self->values[0]; number++) {
		pid_t pid = fork();

		if (pid == 0) {
			child_spin((double)self->values[1] / 1e6);
			kill(getpid(), signal_of(number));
			syscall(SYS_exit_group, number % 256);
		}
		require(pid > 0 && waitpid(pid, NULL, 0) == pid);
	}
}

static inline struct child *prepare_brood(int count, int microseconds)
{
	struct child *parent = child_start(raise_brood, NULL);

	parent->values[0] = count;
	parent->values[1] = microseconds;
	return parent;
}
