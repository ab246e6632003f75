/* A scan as those who run it see it. Sources include scan.h instead. */
#pragma once

#include <pthread.h>

#include "model/options.h"
#include "model/result.h"
#include "scan/progress.h"
#include "scan/run_clocks.h"
#include "scan/scan.h"
#include "scan/stuck.h"

/* What every scan of one background shares. It does not change. */
struct context {
	struct isotop_options *options;
	struct isotop_schema *schema;
	struct switches switches;
	struct procfs procfs;
	struct feature_loader *features;
};

/* A source between its setup and its teardown. */
struct instance {
	void *state;
	bool ready;
};

struct draft_row {
	struct draft_row *next;
	size_t table;
	_Alignas(8) char bytes[];
};

/* What a scan has so far for one process. */
struct draft {
	struct draft_row *first;
	struct draft_row *last;
	void *part;
	struct record *record; /* Kept or packed. Rows replace it. */
};

struct isotop_scan {
	const struct context *context;
	struct isotop_options
		*options; /* Counted. Newer than the context's, if they were changed. */
	const struct isotop_source *source;
	struct identity_set *scanned;
	/* Of the source itself, and of those that it declares that it depends on. */
	struct result *inputs[SOURCE_SLOTS];
	struct progress *input_progress[SOURCE_SLOTS];
	struct run_clocks *clocks;
	const struct sample *sample;
	uint64_t on;
	bool periodic;
	uint64_t checkers; /* See presumption.h for these two. */
	uint64_t refuted;
	struct isotop_scan *lead; /* Itself, unless it is a helper's; see helper.h. */
	int64_t helper_cpu_ns;

	/* Shared with the thread that watches the deadline. */
	atomic_bool cancelled;
	struct announcement announced;
	_Atomic(struct isotop_scan *) helper;
	pthread_mutex_t
		progress_lock;	   /* Held to change the next two, and by the watcher to read. */
	struct progress *progress; /* NULL unless the source is on the driver. */
	bool needs_finish;

	size_t table_count;
	struct draft *drafts; /* Laid out as a result's records. */
	struct arena arena;
	struct arena spare; /* Changes places with `arena` while a process is open. */
	int64_t opened_ns;  /* When that was, or 0. */
	struct buffer reason;
	struct buffer fallback;
	struct vector notes;
	int64_t began_ns;
	int error;
};

/* The caller adds the inputs, which the scan then owns. NULL without memory. */
struct isotop_scan *scan_new(const struct context *context, struct isotop_options *options,
			     const struct isotop_source *source, struct identity_set *scanned);
void scan_free(struct isotop_scan *scan);

/* The scan of a helper, which is freed with `lead`. NULL without memory. */
struct isotop_scan *scan_add_helper(struct isotop_scan *lead);

/* Set the source up if need be, and scan. -EAGAIN from it means pending. NULL without memory. */
struct result *scan_run(struct isotop_scan *scan, struct instance *instance);

/* Turn the drafts into a result, or for an error make one that says why. NULL without memory. */
struct result *scan_seal(struct isotop_scan *scan, int error);

/*
 * For the watcher of a scan that is stuck: a copy of what its driver has read so far, or NULL. If
 * that can be published as it is, `*result` gets it too.
 */
struct progress *scan_salvage(struct isotop_scan *scan, struct result **result);

/* What a source's newest result has for one of this scan's processes. May be NULL. */
struct record *scan_record(const struct isotop_scan *scan, uint64_t source, size_t process);

/*
 * End scan_open_process(), and return the rows as a record that is the caller's; NULL if there are
 * none. If they repeat `before`, they share its block: with `keeps_dates`, whatever their dates.
 */
struct record *scan_take_process(struct isotop_scan *scan, size_t process, struct record *before,
				 bool keeps_dates);

/* End scan_open_process(), and forget the rows. */
void scan_discard_process(struct isotop_scan *scan, size_t process);

/* Add copies of a record's rows: all of them dated `time_ns`, or with 0 the visible as they are. */
void scan_copy_record(struct isotop_scan *scan, size_t process, const struct record *record,
		      int64_t time_ns);

void instance_teardown(struct instance *instance, const struct isotop_source *source);
