/* A scan as those who run it see it. Sources include scan.h instead. */
#pragma once

#include "background/demand.h"
#include "model/result.h"
#include "scan/scan.h"

/* Also the most that can be left behind. */
#define MAX_WORKERS 8

/* What every scan of one background shares. It does not change. */
struct context {
	struct isotop_options *options;
	struct isotop_schema *schema;
	struct switches switches;
	struct procfs procfs;
	struct spare_programs *spare_programs;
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
	struct entry entry; /* Kept or packed. Rows replace it. */
	uint64_t cpu_ns;
};

struct isotop_scan {
	const struct context *context;
	const struct isotop_source *source;
	struct identity_set *scanned;
	struct result *inputs[SOURCE_SLOTS];
	const struct sample *sample;
	uint64_t on;
	bool periodic;
	uint64_t stuck_keys[MAX_WORKERS];
	size_t stuck_count;

	/* Shared with the thread that watches the deadline. */
	atomic_bool cancelled;
	_Atomic uint64_t key; /* What it has entered, or 0. */
	_Atomic(const char *) shared_name;
	_Atomic int64_t entered_ns;

	size_t table_count;
	struct draft *drafts; /* Laid out as a result's records. */
	struct arena arena;
	struct arena spare; /* Changes places with `arena` while a process is open. */
	int64_t opened_ns;  /* When that was, or 0. */
	struct annex annex;
	struct buffer reason;
	struct buffer fallback;
	struct vector notes;
	int64_t began_ns;
	bool turn_owed;
	int error;
};

/* The caller adds the inputs, which the scan then owns. NULL without memory. */
struct isotop_scan *scan_new(const struct context *context, const struct isotop_source *source,
			     struct identity_set *scanned);
void scan_free(struct isotop_scan *scan);

/* Set the source up if need be, and scan. -EAGAIN from it means pending. NULL without memory. */
struct result *scan_run(struct isotop_scan *scan, struct instance *instance);

/* Turn the drafts into a result, or for an error make one that says why. NULL without memory. */
struct result *scan_seal(struct isotop_scan *scan, int error);

/* Add the words for what it has entered: "pid 7". */
void scan_describe_key(const struct isotop_scan *scan, uint64_t key, struct buffer *out);

/* What a source's newest result has for one of this scan's processes. */
struct entry scan_entry(const struct isotop_scan *scan, uint64_t source, size_t process);

static inline struct record *scan_record(const struct isotop_scan *scan, uint64_t source,
					 size_t process)
{
	return scan_entry(scan, source, process).record;
}

void instance_teardown(struct instance *instance, const struct isotop_source *source);
