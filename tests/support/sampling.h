/* Collectors and snapshots that are released when the test ends. */
#pragma once

#include <isotop/isotop.h>

/*
 * Options from "key=value" strings, up to a NULL. The period is an hour unless it is given, so that
 * a cycle runs only at the first sample and at a refresh. The deadline is long enough for an
 * emulated machine.
 */
struct isotop_options *options_from(const char *const *settings);
#define OPTIONS(...) options_from((const char *const[]){ __VA_ARGS__, NULL })

struct isotop_collector *collector_from(const struct isotop_options *options);
#define COLLECTOR(...) collector_from(OPTIONS(__VA_ARGS__))

/* Free one before the test ends, and return what isotop_collector_free() did. */
int collector_close(struct isotop_collector *collector);

struct isotop_snapshot *sample(struct isotop_collector *collector);

/* Wait for the end of a cycle, and start none. */
void await_cycle(struct isotop_collector *collector);

/* Refresh, then sample. */
struct isotop_snapshot *refreshed(struct isotop_collector *collector);

/* A complete snapshot, with every rate in. */
struct isotop_snapshot *settled(struct isotop_collector *collector);

/* These fail the test if there is no such process or source. */
size_t index_of(const struct isotop_snapshot *snapshot, int32_t pid);
const struct isotop_process *process_of(const struct isotop_snapshot *snapshot, int32_t pid);
const struct isotop_source_status *status_of(const struct isotop_snapshot *snapshot,
					     const char *source);

bool has_process(const struct isotop_snapshot *snapshot, int32_t pid);

/* For isotop_snapshot_sources() and isotop_snapshot_missing(). */
bool has_name(const char *const *names, const char *name);

void sampling_release(void);
