/* What is known of one process between its fork and its exit, and the events that tell of it. */
#pragma once

#include <isotop/life_events.h>

#include "bpf/programs/hook_records.h"
#include "os/proc_stat.h"
#include "streams/taskstats.h"

/* What tells an exec from a change of name. */
struct image {
	enum { IMAGE_UNKNOWN, IMAGE_INHERITED, IMAGE_OWN } origin;
	uint64_t stack_address; /* 0 if unknown. */
};

struct life {
	int32_t pid;
	int32_t ppid; /* Negative if unknown. */
	uint64_t start_ticks;
	char name[PROC_NAME_SIZE];
	struct image image; /* Kept only where no notices come. */
	bool image_settled;
	bool named;
	bool estimated;	    /* Its start_ticks. */
	bool seen_forking;  /* By the kernel. The connector has then seen all its threads. */
	bool gone;	    /* For certain, although notices of it may still be on their way. */
	bool main_ended;    /* Its main thread. */
	bool reported;	    /* Its exit. It is a zombie that samples still show. */
	int32_t threads;    /* Exact only if it was seen forking and nothing has been lost. */
	uint32_t census;    /* The last that showed it alive. */
	int64_t due_ns;	    /* When to stop waiting for more notices of its end, or 0. */
	int64_t adopted_ns; /* When it was found without a notice of its fork, or 0. */
	int64_t unnamed_exec_ns; /* An exec that waits for the name in the exit record, or 0. */

	/* From the hooks: an exit that waits for its final usage. */
	struct life_event *held_exit;
	uint32_t held_start_bits;
	bool held_has_all_threads;
	bool held_longer; /* For want of some threads' usage. */

	/* Over the threads that have ended. */
	int64_t ended_ns;
	uint32_t status;
	uint32_t exits;
	uint32_t records;
	struct task_record usage;
};

/* A row, with its strings. */
struct life_event {
	struct isotop_life_event row;
	char text[]; /* The name comes first. */
};

/* The two clocks at one moment. */
struct wall_clock {
	int64_t now_ns;
	double now_unix;
};

struct wall_clock wall_clock_now(void);

void life_rename(struct life *life, const char *name);

/* Take note that one of its threads has ended. `record` may be NULL. */
void life_end_thread(struct life *life, const struct notice *notice,
		     const struct task_record *record);

/* These come from malloc, or are NULL. `noticed` says that the connector told of the event. */
struct life_event *life_event(const struct life *life, const char *kind, int64_t time_ns,
			      bool noticed);
struct life_event *life_exit_event(const struct life *life, bool counts_io);

/* `user` may be NULL. */
struct life_event *life_hook_event(const struct life_record *record, const char *user,
				   const struct wall_clock *clock, bool counts_io,
				   uint64_t page_bytes);

/* One that knows nothing yet, with `more_bytes` of room after the name. */
struct life_event *life_event_new(const char *kind, int64_t time_ns, const struct wall_clock *clock,
				  const char *name, size_t more_bytes);

/* `status` is as from wait(2). */
void life_event_set_cause(struct isotop_life_event *row, uint32_t status);
void life_event_set_usage(struct life_event *event, const struct life_usage *usage,
			  uint64_t page_bytes);
