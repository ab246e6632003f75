#include <poll.h>

#include "support/support.h"
#include "util/vector.h"

struct held {
	struct isotop_options *options;
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
};

static struct vector held = { .item_size = sizeof(struct held) };

static void hold(struct held item)
{
	require(vector_append(&held, &item) == 0);
}

struct isotop_options *options_from(const char *const *settings)
{
	struct isotop_options *options;

	require(isotop_options_new(&options) == 0);
	hold((struct held){ .options = options });
	require(isotop_options_set(options, "period_ms", "3600000") == 0);
	require(isotop_options_set(options, "deadline_ms", "20000") == 0);
	for (; *settings; settings++) {
		int length = (int)strcspn(*settings, "=");

		if (isotop_options_set(options, test_format("%.*s", length, *settings),
				       *settings + length + 1) < 0)
			test_stop(isotop_options_error(options), __FILE__, __LINE__);
	}
	return options;
}

struct isotop_collector *collector_from(const struct isotop_options *options)
{
	struct isotop_collector *collector;

	require(isotop_collector_new(options, &collector) == 0);
	hold((struct held){ .collector = collector });
	return collector;
}

int collector_close(struct isotop_collector *collector)
{
	for (size_t i = 0; i < held.count; i++) {
		struct held *item = vector_at(&held, i);

		if (item->collector == collector)
			item->collector = NULL;
	}
	return isotop_collector_free(collector);
}

struct isotop_snapshot *sample(struct isotop_collector *collector)
{
	struct isotop_snapshot *snapshot;

	require(isotop_collector_sample(collector, &snapshot) == 0);
	hold((struct held){ .snapshot = snapshot });
	return snapshot;
}

void await_cycle(struct isotop_collector *collector)
{
	assert_int_equal(
		poll(&(struct pollfd){ isotop_collector_fd(collector), POLLIN }, 1, PATIENCE_MS),
		1);
}

struct isotop_snapshot *refreshed(struct isotop_collector *collector)
{
	require(isotop_collector_refresh(collector, PATIENCE_MS) == 0);
	return sample(collector);
}

struct isotop_snapshot *settled(struct isotop_collector *collector)
{
	struct isotop_snapshot *snapshot;

	require(isotop_collector_settle(collector, 60, PATIENCE_MS, &snapshot) == 0);
	hold((struct held){ .snapshot = snapshot });
	require(isotop_snapshot_is_complete(snapshot));
	return snapshot;
}

bool has_process(const struct isotop_snapshot *snapshot, int32_t pid)
{
	return isotop_snapshot_find_process(snapshot, pid) != ISOTOP_NO_PROCESS;
}

size_t index_of(const struct isotop_snapshot *snapshot, int32_t pid)
{
	require(has_process(snapshot, pid));
	return isotop_snapshot_find_process(snapshot, pid);
}

const struct isotop_process *process_of(const struct isotop_snapshot *snapshot, int32_t pid)
{
	return isotop_snapshot_process(snapshot, index_of(snapshot, pid));
}

const struct isotop_source_status *status_of(const struct isotop_snapshot *snapshot,
					     const char *source)
{
	const struct isotop_source_status *status =
		isotop_snapshot_find_source_status(snapshot, source);

	require(status);
	return status;
}

bool has_name(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

void sampling_release(void)
{
	for (size_t i = 0; i < held.count; i++) {
		const struct held *item = vector_at(&held, i);

		isotop_options_free(item->options);
		isotop_collector_free(item->collector);
		isotop_snapshot_unref(item->snapshot);
	}
	vector_free(&held);
}
