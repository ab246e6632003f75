#include "bpf/hooks.h"

#include "os/clock.h"
#include "os/file.h"

/* A place in catalogue.c. */
enum { NAMESPACES_PROGRAM = 1 };

static int write_settings(const struct hooks *hooks)
{
	return feature_map_write(hooks->feature, HOOK_SETTINGS_MAP, &(uint32_t){ 0 },
				 &hooks->settings);
}

static int enrol(struct hooks *hooks, const struct isotop_identity *identity)
{
	const struct hook_identity key = { identity->start_ticks, identity->pid, 0 };
	uint32_t *round = map_insert(&hooks->enrolled, &key);

	if (!round)
		return -ENOMEM;

	int error = *round ? 0 :
			     feature_map_write(hooks->feature, HOOK_MEMBERS_MAP, &key,
					       &hooks->settings.epoch);

	if (!error)
		*round = hooks->round;
	hooks->refusals += error == -E2BIG;
	return error == -E2BIG ? 0 : error;
}

/* The programs remove a member at its exit, but a process can be enrolled after that. */
static void remove_the_gone(struct hooks *hooks)
{
	CLEANUP(vector_free) struct vector gone = VECTOR(struct hook_identity);
	size_t position = 0;
	const void *key;
	uint64_t cpu_ns;

	for (const uint32_t *round; (round = map_next(&hooks->enrolled, &position, &key));) {
		struct hook_identity process;

		memcpy(&process, key, sizeof(process));
		/* Without memory, the next round tries again. */
		if (*round != hooks->round && clock_process_cpu(process.pid, &cpu_ns) < 0)
			vector_append(&gone, &process);
	}
	for (size_t i = 0; i < gone.count; i++) {
		feature_map_remove(hooks->feature, HOOK_MEMBERS_MAP, vector_at(&gone, i));
		map_remove(&hooks->enrolled, vector_at(&gone, i));
	}
}

int hooks_follow(struct hooks *hooks, const struct hook_scope *scope)
{
	bool changed = hooks->settings.epoch && scope->fingerprint != hooks->scope_fingerprint;
	bool renews = hooks->renew_after_ns && scope->earlier_sample_ns > hooks->renew_after_ns;
	bool is_new = !hooks->settings.epoch || changed || renews;
	int error = 0;

	if (is_new) {
		hooks->renew_after_ns = changed && scope->earlier_sample_ns ? isotop_now_ns() : 0;
		map_free(&hooks->enrolled);
		hooks->settings.epoch++;
		hooks->settings.scoped = scope->fingerprint != 0;
	}
	hooks->round++;
	/* Before the programs learn of a new epoch, so that they miss no process that stays. */
	for (size_t i = 0; !error && scope->fingerprint && i < scope->count; i++)
		error = enrol(hooks, &scope->processes[i]);
	remove_the_gone(hooks);
	if (!error && is_new)
		error = write_settings(hooks);
	if (!error)
		hooks->scope_fingerprint = scope->fingerprint;
	return error;
}

static int set_up(struct hooks *hooks, enum feature_id id, const struct hook_scope *scope)
{
	int error = feature_run(hooks->feature, NAMESPACES_PROGRAM, &hooks->settings,
				sizeof(hooks->settings));

	feature_close_program(hooks->feature, NAMESPACES_PROGRAM);
	if (!error && id == FEATURE_NET_HOOKS)
		error = feature_map_write(hooks->feature, HOOK_RESULTS_MAP, &NET_REFUSED_KEY,
					  &(struct net_account){ 0 });
	if (!error && id == FEATURE_NET_HOOKS)
		error = map_share_join(hooks->share, SHARE_MAP, hooks->feature, HOOK_RESULTS_MAP);
	else if (!error)
		error = map_share_join(hooks->share, SHARE_SLOT, hooks->feature, LIFE_SLOT_MAP);
	hooks->settings.splice_call = SYS_splice;
	hooks->settings.tick_ns = (uint64_t)clock_tick_ns();

	/* The programs can see a half-done write, so the namespace comes by itself, last. */
	uint64_t pid_namespace = hooks->settings.pid_namespace;

	hooks->settings.pid_namespace = 0;
	if (!error)
		error = hooks_follow(hooks, scope);
	hooks->settings.pid_namespace = pid_namespace;
	hooks->settings.began_ns = isotop_now_ns();
	return error ? error : write_settings(hooks);
}

int hooks_open(struct hooks *hooks, enum feature_id id, uint32_t capacity,
	       const struct hook_scope *scope, struct buffer *reason)
{
	/* One account is for NET_REFUSED_KEY. */
	uint32_t entries = capacity + (id == FEATURE_NET_HOOKS);
	const struct load_settings load = { hooks->ignores_seccomp,
					    { [HOOK_RESULTS_MAP] = entries } };
	int error = feature_load(id, &load, &hooks->feature, reason);

	hooks->enrolled = MAP(struct hook_identity, uint32_t);
	/* The programs skip every task until they have settings, and so all begin together. */
	if (!error)
		error = feature_attach(hooks->feature, reason);
	if (!error && (error = set_up(hooks, id, scope)))
		buffer_format(reason, "the BPF programs cannot be set up: %s", error_text(error));
	if (error)
		hooks_close(hooks);
	return error;
}

void hooks_close(struct hooks *hooks)
{
	if (hooks->feature) {
		/* A child that the host has forked keeps the programs attached until it execs. */
		hooks->settings.pid_namespace = 0;
		hooks->settings.epoch++;
		write_settings(hooks);
		map_share_leave(hooks->share, SHARE_MAP, hooks->feature);
		map_share_leave(hooks->share, SHARE_SLOT, hooks->feature);
	}
	feature_free(hooks->feature);
	map_free(&hooks->enrolled);
	*hooks = (struct hooks){ .share = hooks->share, .ignores_seccomp = hooks->ignores_seccomp };
}

void hooks_free(struct hooks *hooks)
{
	hooks_close(hooks);
	map_share_unref(hooks->share);
	hooks->share = NULL;
}

const char *hooks_error_text(const struct hooks *hooks, int error)
{
	return feature_is_barred(hooks->feature) ? feature_barred_reason : error_text(error);
}

int hooks_read_losses(const struct hooks *hooks, struct hook_losses *losses, uint64_t *skipped)
{
	*losses = (struct hook_losses){ 0 };

	int error = feature_map_read(hooks->feature, HOOK_LOSSES_MAP, &(uint32_t){ 0 }, losses);

	losses->refusals += hooks->refusals;
	if (hooks->refusals)
		losses->refusal_ticks = UINT64_MAX;
	return error ? error : feature_count_skipped(hooks->feature, skipped);
}

void hooks_make_room(struct hooks *hooks, const struct hook_losses *losses, size_t map,
		     size_t value_size, const struct map *spared)
{
	CLEANUP(vector_free) struct vector keys = VECTOR(struct hook_key);
	CLEANUP(vector_free) struct vector values = { .item_size = value_size };
	uint64_t cpu_ns;

	if (losses->refusals == hooks->swept_refusals ||
	    isotop_now_ns() - hooks->swept_ns < NS_PER_SECOND ||
	    feature_map_list(hooks->feature, map, &keys, &values) < 0)
		return;
	for (size_t i = 0; i < keys.count; i++) {
		const struct hook_identity *end = vector_at(&values, i + 1);
		int32_t pid = end[-1].pid;

		if (pid > 0 && !(spared && map_find(spared, &pid)) &&
		    clock_process_cpu(pid, &cpu_ns) < 0)
			feature_map_remove(hooks->feature, map, vector_at(&keys, i));
	}
	hooks->swept_refusals = losses->refusals;
	hooks->swept_ns = isotop_now_ns();
}
