/* Health: the tables `sampler` and `source_status`. */
#ifndef ISOTOP_HEALTH_H
#define ISOTOP_HEALTH_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** The background thread, as the snapshot found it. */
struct isotop_sampler {
	struct isotop_reading reading;
	double last_cycle_seconds; /**< Since the last cycle ended. By last_cycle_state. */
	double quiet_seconds;	   /**< The same, or before any cycle, since the thread started. */
	const char *frame_path;	   /**< "procfs", "cpuclock" or "bpf". By frame_path_state. */
	const char *frame_path_reason; /**< Why no faster path is in use, or empty. Likewise. */
	const char *status;	       /**< One line for a status bar; empty while all is well. */
	uint8_t running;
	uint8_t stalled; /**< A source is stalled, or ten periods passed without a cycle. */
	uint8_t last_cycle_state;
	uint8_t frame_path_state;
	uint8_t reserved[4];
};

/** One source that is on. */
struct isotop_source_status {
	struct isotop_reading reading;
	const char *name;
	const char *state;	/**< "pending", "active", "partial", "missing" or "stalled". */
	const char *reason;	/**< What is lacking or stuck; empty if nothing is. */
	double age_seconds;	/**< Of its oldest row. By age_state. */
	double latency_seconds; /**< How long its last scan took. By latency_state. */
	uint8_t age_state;
	uint8_t latency_state;
	uint8_t reserved[6];
};

/** The health of the background thread. Never NULL. */
const struct isotop_sampler *isotop_snapshot_sampler(const struct isotop_snapshot *snapshot);

/** The number of sources that are on. */
size_t isotop_snapshot_source_status_count(const struct isotop_snapshot *snapshot);

/** The status of one of them, or NULL past the last. */
const struct isotop_source_status *
isotop_snapshot_source_status(const struct isotop_snapshot *snapshot, size_t index);

/** The status of the source of that name, or NULL if it is off. */
const struct isotop_source_status *
isotop_snapshot_find_source_status(const struct isotop_snapshot *snapshot, const char *name);

ISOTOP_END_DECLS

#endif
