/*
 * The background from the inside. Each of its two lanes has a thread that decides what to scan and
 * watches the deadline, and a worker that scans and can be replaced.
 *
 * One lock guards all of it, and is never held during a scan, a callback or the freeing of rows.
 */
#pragma once

#include <isotop/background.h>

#include "background/cpu_budget.h"
#include "background/demand.h"
#include "background/extras.h"
#include "background/pace.h"
#include "bpf/feature.h"
#include "os/fork_guard.h"
#include "os/thread.h"
#include "scan/scan_internal.h"

/* What is left of the 250 ms in which free returns is for freeing, and for a slow scheduler. */
#define STOP_WAIT_NS (150 * NS_PER_MS)

enum lane_kind { CYCLE_LANE, EAGER_LANE, LANE_COUNT };

struct lane {
	struct isotop_background *background;
	enum lane_kind kind;
	struct thread *thread;
	struct worker *worker;
};

/* One source, between its scans. */
struct slot {
	struct instance instance; /* Belongs to the workers while `users` is not 0. */
	unsigned users;
	struct result *latest;
	struct progress *progress; /* The driver's, or NULL. */
	struct result *stall;
	/* Reads that stuck and returned, since the last whole scan. */
	uint64_t slow_keys[MAX_WORKERS];
	size_t slow_count;
	bool returned_late; /* There has ever been such a read. */
};

struct isotop_background {
	atomic_uint references; /* The host's, and one for each thread. */
	struct fork_guard guard;
	struct context context;
	struct feature_loader features;
	int event_fd;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct isotop_extras *mailbox;
	struct isotop_options *options; /* As last changed. Those in `context` stay the first. */
	int64_t deadline_ns;
	struct identity_set *scanned;
	uint64_t demand;
	bool event_set;
	bool stopping;
	unsigned logging; /* Threads inside the host's log callback. */

	uint64_t cycles_begun;
	uint64_t cycle_wanted;		 /* By a refresh. */
	uint64_t cycle_on;		 /* The sources of the cycle begun last. */
	struct run_clocks *cycle_clocks; /* Of that cycle, while it runs. */
	uint64_t eager_cycle;		 /* The last cycle for which the eager lane has run. */
	bool eager_wanted;
	bool cycle_soon; /* More is wanted than the last cycle was to read. */
	struct pace pace;
	struct cpu_budget cpu_budget;
	struct cpu_bill bill; /* Of the cycle begun last. */

	struct lane lanes[LANE_COUNT];
	struct slot slots[SOURCE_SLOTS];
	struct worker *workers[MAX_WORKERS]; /* Those in a lane, and those left behind. */
};

extern const struct isotop_option background_options[];

void background_unref(struct isotop_background *background);

/* The demand as it was last set. */
uint64_t background_demand(struct isotop_background *background);

/* What the frame hands to the background. */
struct publication {
	const struct isotop_identity *identities;
	const uint64_t *cpu_ns; /* Their CPU clocks, or NULL. */
	size_t count;
	int64_t began_ns;
	bool is_sample; /* It counts for the pace, as a refresh does not. */
};

/* isotop_background_publish(). `*next_cycle` gets the first cycle to scan these processes. */
int background_publish(struct isotop_background *background, const struct publication *publication,
		       uint64_t *next_cycle);

/* isotop_background_refresh() for that cycle, which may have begun; or with 0 for the next. */
int background_await(struct isotop_background *background, uint64_t cycle, int64_t deadline_ns);

/* Scans take these options from now on. They must not be changed any more. */
void background_set_options(struct isotop_background *background, struct isotop_options *options);

/* isotop_background_free() with a deadline of the caller's. */
int background_free_by(struct isotop_background *background, int64_t deadline_ns);

/* The rest are called with the lock held. Those marked "unlocks" let go of it for a while. */

/* Make `extras` the mailbox. Unlocks. */
void background_post(struct isotop_background *background, struct isotop_extras *extras);

/* Unlocks. */
void background_log(struct isotop_background *background, enum isotop_log_level level,
		    const char *source, const char *state, const struct buffer *reason);

int lane_start(struct lane *lane);

/* Scan one source into its slot, for the processes of `clocks`, or mark it stalled. Unlocks. */
void worker_scan(struct lane *lane, const struct isotop_source *source, struct run_clocks *clocks,
		 bool periodic);

/* Tear down a source that is off, and drop its rows. Unlocks. */
void worker_retire(struct lane *lane, const struct isotop_source *source);

/* Tell the lane's worker to end. Returns its thread, which is now the caller's, or NULL. */
struct thread *worker_dismiss(struct lane *lane);

/* When stopping: cancel every scan. */
void workers_cancel(struct isotop_background *background);

/* When stopping: tear down each source that no worker is in. Unlocks. */
void sources_teardown(struct isotop_background *background);
