/*
 * A feature whose programs run on tracepoints, in the tasks that they watch. This is the library's
 * side of programs/hook_scope.h: it tells the programs which tasks to see, and learns what they
 * have lost. For one thread at a time. Functions return a negative errno.
 */
#pragma once

#include <isotop/types.h>

#include "bpf/map_share.h"
#include "bpf/programs/hook_records.h"
#include "util/map.h"

/* The maps of such a feature begin with these. The last holds its results. */
enum { HOOK_SETTINGS_MAP, HOOK_LOSSES_MAP, HOOK_MEMBERS_MAP, HOOK_RESULTS_MAP };
enum { LIFE_SLOT_MAP = HOOK_RESULTS_MAP + 1, LIFE_EXITED_MAP };

/* The processes of a sample, and the scope that chose them. */
struct hook_scope {
	uint64_t fingerprint; /* Of the scope's options; 0 if there is no scope. */
	const struct isotop_identity *processes;
	size_t count;
	/* When that sample began, if the options can have changed since; or else 0. */
	int64_t earlier_sample_ns;
};

/* Set the first two members, and zero the rest. End with hooks_free(). */
struct hooks {
	struct map_share *share; /* Counted. */
	bool ignores_seccomp;

	struct feature *feature; /* NULL unless they are open. */
	struct hook_settings settings;
	uint64_t scope_fingerprint;
	struct map enrolled; /* By struct hook_identity: the last round that showed the process. */
	uint32_t round;
	int64_t renew_after_ns;	 /* A sample that begins later is of the present scope; or 0. */
	uint64_t refusals;	 /* Of enrolments. */
	uint64_t swept_refusals; /* These two are of the last hooks_make_room() that did work. */
	int64_t swept_ns;
};

/*
 * Load and attach FEATURE_LIFE_HOOKS or FEATURE_NET_HOOKS. `capacity` is that of its results: bytes
 * of the ring, or accounts. On failure they are left closed, and the cause is added to `reason`.
 */
int hooks_open(struct hooks *hooks, enum feature_id id, uint32_t capacity,
	       const struct hook_scope *scope, struct buffer *reason);
void hooks_close(struct hooks *hooks);
void hooks_free(struct hooks *hooks);

/* Why a call on open hooks has failed. */
const char *hooks_error_text(const struct hooks *hooks, int error);

/* Take the scope of a newer sample. */
int hooks_follow(struct hooks *hooks, const struct hook_scope *scope);

/* Since they were opened. `skipped` gets the runs that the kernel left out. */
int hooks_read_losses(const struct hooks *hooks, struct hook_losses *losses, uint64_t *skipped);

/*
 * An entry that lasts until its process is reaped stays for ever if the kernel leaves out that run.
 * So after a refusal, remove those of processes that have gone, but for the pids in `spared`, which
 * may be NULL. Each value of the map must end in a struct hook_identity.
 */
void hooks_make_room(struct hooks *hooks, const struct hook_losses *losses, size_t map,
		     size_t value_size, const struct map *spared);
