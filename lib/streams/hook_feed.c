#include "streams/hook_feed.h"

#include "os/user.h"

#define USER_LIFE_NS (60 * NS_PER_SECOND)

/* NULL if the database or memory fails. */
static const char *user_name(struct hook_feed *feed, uint32_t uid)
{
	const struct user *user = map_find(&feed->users, &uid);

	if (!user || user->expires_ns <= feed->clock.now_ns)
		user = user_cache_store(&feed->users, uid, user_look_up(uid, USER_LIFE_NS));
	return user ? user_text(user) : NULL;
}

static void take_record(const void *bytes, size_t size, void *data)
{
	const struct life_record *record = bytes;
	struct hook_feed *feed = data;
	struct tracker *tracker = feed->tracker;

	if (record->head.kind == LIFE_REAPED)
		tracker_reaped(tracker, &record->head);
	else
		tracker_record(tracker, record,
			       life_hook_event(record, user_name(feed, record->uid), &feed->clock,
					       tracker->counts_io, tracker->procfs.page_bytes));
}

bool hook_feed_read(struct hook_feed *feed)
{
	feed->clock = wall_clock_now();
	return ring_read(&feed->ring, take_record, feed);
}

/* `identities` must outlive the scope. */
static int describe_scope(const struct census *census, struct vector *identities,
			  struct hook_scope *scope)
{
	for (size_t i = 0; census->scope && i < census->count; i++) {
		const struct isotop_identity identity = {
			.pid = census->processes[i].pid,
			.start_ticks = census->processes[i].start_ticks,
		};

		if (vector_append(identities, &identity) < 0)
			return -ENOMEM;
	}
	*scope = (struct hook_scope){ .fingerprint = census->scope,
				      .processes = identities->items,
				      .count = identities->count };
	return 0;
}

int hook_feed_follow(struct hook_feed *feed, const struct census *census)
{
	CLEANUP(vector_free) struct vector identities = VECTOR(struct isotop_identity);
	struct hook_scope scope;
	int error = describe_scope(census, &identities, &scope);

	return error ? error : hooks_follow(&feed->hooks, &scope);
}

int hook_feed_open(struct hook_feed *feed, struct tracker *tracker, size_t buffer_bytes,
		   const struct census *census, struct buffer *reason)
{
	CLEANUP(vector_free) struct vector identities = VECTOR(struct isotop_identity);
	size_t capacity = ring_capacity(buffer_bytes);
	struct hook_scope scope;
	int error = describe_scope(census, &identities, &scope);

	feed->tracker = tracker;
	feed->users = USER_CACHE;
	if (error) {
		buffer_add(reason, error_text(error));
		return error;
	}
	error = hooks_open(&feed->hooks, FEATURE_LIFE_HOOKS, (uint32_t)capacity, &scope, reason);
	if (!error && (error = ring_open(&feed->ring, hook_feed_fd(feed), capacity)))
		buffer_format(reason, "the BPF ring cannot be mapped: %s", error_text(error));
	if (error)
		hook_feed_close(feed);
	return error;
}

void hook_feed_close(struct hook_feed *feed)
{
	ring_close(&feed->ring);
	hooks_close(&feed->hooks);
	user_cache_free(&feed->users);
}

int hook_feed_fd(const struct hook_feed *feed)
{
	return feed->hooks.feature->maps[HOOK_RESULTS_MAP];
}

int hook_feed_take_losses(struct hook_feed *feed, uint64_t *lost)
{
	struct hook_losses losses;
	uint64_t skipped;
	int error = hooks_read_losses(&feed->hooks, &losses, &skipped);

	hooks_make_room(&feed->hooks, &losses, LIFE_EXITED_MAP, sizeof(struct hook_identity),
			&feed->tracker->lives);
	*lost = error ? 0 : losses.records + losses.refusals + skipped - feed->lost;
	feed->lost += *lost;
	/* The counts only grow, so a later round makes up for a lack of descriptors. */
	return error_is_exhaustion(error) ? 0 : error;
}
