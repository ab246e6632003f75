/* 200,000 descriptors, in as few processes as the hard limit allows. */
#include <sys/resource.h>

#include "support/holding.h"

#define FULL_LOAD 200000
#define EMULATED_LOAD 10000
#define DEFAULT_BUDGET 65536
#define MOST_HOLDERS 256

struct load {
	struct child *holders[MOST_HOLDERS];
	size_t holder_count;
	int total;
	int budget;
};

static void hold_file(struct child *self)
{
	int count = *(const int *)self->argument;
	struct rlimit limit;

	require(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	limit.rlim_cur = limit.rlim_max;
	require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	close_everything();
	open_as(0, scratch_path("held"), O_RDONLY);
	for (int fd = 1; fd < count; fd++)
		require(dup(0) == fd);
	self->values[0] = count;
}

/* A smaller load gets a budget in proportion, so that it takes as many cycles. */
static struct isotop_collector *start_load(struct load *load)
{
	bool emulated = getenv("ISOTOP_VM");
	const char *pids = "scope.pids=";
	struct rlimit limit;

	*load = (struct load){ .total = emulated ? EMULATED_LOAD : FULL_LOAD };
	load->budget = (int)((int64_t)DEFAULT_BUDGET * load->total / FULL_LOAD);
	scratch_write("held", "five\n");
	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	for (int left = load->total, count; left; left -= count) {
		count = (int)LEAST((rlim_t)left, limit.rlim_max);
		require(load->holder_count < MOST_HOLDERS);

		struct child *holder = child_start(hold_file, &count);

		child_freeze(holder);
		load->holders[load->holder_count++] = holder;
		pids = test_format("%s %d", pids, holder->pid);
	}
	print_message("%d descriptors in %zu processes\n", load->total, load->holder_count);
	return ONLY("open_files", pids,
		    emulated ? test_format("descriptors.budget=%d", load->budget) : NULL);
}

/* A list that lacks anything must say so. */
static int count_listed(const struct isotop_snapshot *snapshot, const struct load *load)
{
	int listed = 0;

	for (size_t i = 0; i < load->holder_count; i++) {
		const struct child *holder = load->holders[i];
		const struct isotop_open_files *list =
			isotop_snapshot_open_files(snapshot, index_of(snapshot, holder->pid));

		if (list->reading.state == ISOTOP_STATE_PENDING)
			continue;
		assert_state(list->reading.state, "known");
		assert_true(list->fd_count == holder->values[0] || list->reading.partial);
		listed += (int)list->fd_count;
	}
	return listed;
}

static void assert_each_has_one_row(const struct isotop_snapshot *snapshot, const struct load *load)
{
	const char *path = scratch_path("held");
	size_t row = 0;

	assert_int_equal(isotop_snapshot_file_count(snapshot), load->total);
	for (size_t i = 0; i < load->holder_count; i++) {
		for (int fd = 0; fd < load->holders[i]->values[0]; fd++) {
			const struct isotop_file *file = isotop_snapshot_file(snapshot, row++);

			require(file->pid == load->holders[i]->pid && file->fd == fd);
			require(file->size_bytes == 5 && strcmp(file->path, path) == 0);
		}
	}
}

static void walk_is_bounded_resumed_and_partial_meanwhile(void **state)
{
	struct load load;
	struct isotop_collector *collector = start_load(&load);

	/* The first sample starts a cycle, and each refresh one more. */
	sample(collector);
	await_cycle(collector);

	struct isotop_snapshot *snapshot = sample(collector);

	for (int before = 0, listed; before < load.total; before = listed) {
		listed = count_listed(snapshot, &load);
		assert_between(listed - before, LEAST(load.budget / 2, load.total - before),
			       load.budget);
		if (listed < load.total) {
			assert_string_equal(status_of(snapshot, "open_files")->state, "partial");
			assert_contains(status_of(snapshot, "open_files")->reason,
					"descriptors.budget ran out");
			assert_false(isotop_snapshot_is_complete(snapshot));
		}
		snapshot = refreshed(collector);
	}
	assert_each_has_one_row(settled(collector), &load);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { TEST(walk_is_bounded_resumed_and_partial_meanwhile) };

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
