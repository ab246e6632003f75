/*
 * Makes one fork and one exit for each process out of two kinds of evidence: what the kernel
 * tells, some of which may be lost, and the processes that samples show. The kernel tells of
 * threads in the connector's notices, or of whole processes in the records of the hooks. For one
 * thread.
 */
#pragma once

#include "os/exec_guard.h"
#include "streams/life.h"
#include "streams/stream.h"

/* A process as a sample or a look at its `stat` shows it. */
struct sighting {
	int32_t pid;
	int32_t ppid;
	uint64_t start_ticks;
	uint32_t threads; /* With a main thread that has ended. */
	bool main_ended;
	char name[PROC_NAME_SIZE];
	struct image image; /* Unknown to a sample. */
};

/* The processes of one sample. */
struct census {
	int64_t time_ns;  /* Of the sample. */
	int64_t taken_ns; /* By then the sample had seen all its processes. */
	uint64_t scope;	  /* As from scan_scope_fingerprint(). */
	size_t count;
	struct sighting processes[];
};

struct tracker {
	struct stream *stream; /* Gets the events. */
	struct procfs procfs;
	uint64_t scope; /* If not 0, follow only what a census shows, and what that forks. */
	bool listening; /* Notices come, so a census is only the backstop. */
	bool counts_io;
	struct map lives;
	struct vector ending; /* Pids, of the lives that are due. */
	struct exec_guard guard;
	bool has_baseline; /* The first census is behind it. */
	uint32_t censuses;
	uint64_t baseline_ticks; /* Its time. What started earlier has no fork. */
};

/* From malloc, or NULL. */
struct census *census_take(const struct isotop_snapshot *snapshot, uint64_t scope);

/* It keeps a descriptor of its own for the proc root. Free it even if this fails. */
int tracker_init(struct tracker *tracker, const struct procfs *procfs);
void tracker_free(struct tracker *tracker);

/*
 * Report what the notices have missed. The first census of a scope only says what was there
 * before. While listening, pass a census only after the notices up to its time.
 */
void tracker_compare(struct tracker *tracker, const struct census *census);

/* Notices have begun to come. */
void tracker_listen(struct tracker *tracker);

/* `record` goes with an exit, and may be NULL. */
void tracker_notice(struct tracker *tracker, const struct notice *notice,
		    const struct task_record *record);

/* A record of the hooks, with the event that was made of it, which may be NULL. Takes the event. */
void tracker_record(struct tracker *tracker, const struct life_record *record,
		    struct life_event *event);

/* The final usage of a process whose exit the hooks have told of. */
void tracker_reaped(struct tracker *tracker, const struct life_record_head *record);

/* Report the exits that are due, given all notices up to `heard_ns`. Returns when the next is. */
int64_t tracker_sweep(struct tracker *tracker, int64_t heard_ns);
