/* A collector from the inside. */
#pragma once

#include <isotop/collector.h>
#include <isotop/query.h>

#include "background/background.h"
#include "collector/inline_sources.h"
#include "frame/kernel_stat.h"
#include "frame/process_table.h"

struct isotop_collector {
	struct isotop_background *background;
	struct isotop_options *options; /* As they were last changed. */
	struct buffer error;
	struct process_table *processes;
	struct kernel_stat kernel;
	struct inline_sources inline_sources;
	struct vector identities;
	struct vector clocks;	/* Their CPU clocks. */
	uint64_t horizon_ticks; /* 0 before the first sample. */
	uint64_t next_cycle;	/* The first to scan the processes that were published last. */
	int32_t own_pid;
	bool needs_no_rates; /* It answers one query, which uses none. */
};

static inline bool collector_is_inherited(const struct isotop_collector *collector)
{
	return fork_guard_tripped(&collector->background->guard);
}

/* isotop_collector_new(), but the BPF features in the set `unlikely` are not loaded ahead. */
int collector_new(const struct isotop_options *options, unsigned unlikely,
		  struct isotop_collector **out);

/* Read the process table into `identities` and `clocks`. */
int collector_read_processes(struct isotop_collector *collector, bool advances, int64_t began_ns);

/* Take a sample. `out` may be NULL. */
int collector_take(struct isotop_collector *collector, struct sample sample,
		   struct isotop_snapshot **out);

/*
 * isotop_collector_settle(), but the interval is left out if the query shows no rate. It waits for
 * the processes that had started by `asked_ns`.
 */
int collector_settle(struct isotop_collector *collector, const struct isotop_query *query,
		     int64_t asked_ns, int interval_ms, int timeout_ms,
		     struct isotop_snapshot **out);

/* Run cycles until a sample would be complete. Returns 0 at the deadline too. */
int collector_complete(struct isotop_collector *collector, int64_t deadline_ns);
