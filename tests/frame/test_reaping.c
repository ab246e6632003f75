/* The discounts for reaped children, in the orders of events that a test cannot make happen. */
#include "frame/reaping.h"
#include "support/support.h"

#define MS ((uint64_t)NS_PER_MS)

static struct process counted(int32_t pid, int32_t ppid, uint64_t cpu_ns)
{
	struct process process = { pid, .checked_ns = 2 * NS_PER_SECOND, .stat.ppid = ppid };

	process_measure_from(&process, NS_PER_SECOND);
	process.baselines[COUNTER_CPU_NS].counter = process.counters[COUNTER_CPU_NS] = cpu_ns;
	return process;
}

/* End an interval in which the parent's children brought so much. Returns the unexplained part. */
static uint64_t reap(struct reaping *reaping, struct process *parent, uint64_t brought_ns)
{
	const struct vector processes = { &parent, 1, 1, sizeof(struct process *) };
	const struct vector *reapers = &reaping->turnover.reapers;

	parent->checked_ns += NS_PER_SECOND;
	parent->counters[COUNTER_CHILDREN_CPU_NS] += brought_ns;
	parent->has_reaped = brought_ns > 0;
	assert_ok(reaping_settle(reaping, &processes, true));
	if (parent->has_reaped)
		assert_ok(reaping_note_reaper(reaping, parent, true));
	process_measure(parent, true);
	process_wake(parent);
	return reapers->count ? ((struct reaper *)reapers->items)->unexplained[COUNTER_CPU_NS] : 0;
}

static void parent_that_was_read_too_soon_gets_its_discount_next_time(void **state)
{
	CLEANUP(reaping_free) struct reaping reaping = reaping_empty();
	struct process parent = counted(10, 1, 0);
	struct process child = counted(11, 10, 500 * MS);

	child.counters[COUNTER_CPU_NS] += 20 * MS;
	assert_ok(reaping_note_departure(&reaping, &child));
	assert_int_equal(reap(&reaping, &parent, 0), 0);

	const struct departure *departure = reaping.turnover.departures.items;

	assert_int_equal(departure->heir_pid, 10);
	assert_int_equal(departure->counted[COUNTER_CPU_NS], 500 * MS);
	assert_int_equal(departure->last[COUNTER_CPU_NS], 520 * MS);
	reaping_begin(&reaping);
	assert_int_equal(reap(&reaping, &parent, 530 * MS), 30 * MS);
	assert_int_equal(reaping.turnover.departures.count, 0);
}

/* As where the parent ignores SIGCHLD for a while. */
static void discount_that_nothing_covers_expires(void **state)
{
	CLEANUP(reaping_free) struct reaping reaping = reaping_empty();
	struct process parent = counted(10, 1, 0);
	struct process child = counted(11, 10, 500 * MS);

	assert_ok(reaping_note_departure(&reaping, &child));
	for (int i = 0; i < 2; i++) {
		reap(&reaping, &parent, 0);
		reaping_begin(&reaping);
	}
	assert_int_equal(reap(&reaping, &parent, 40 * MS), 40 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parent_that_was_read_too_soon_gets_its_discount_next_time),
		cmocka_unit_test(discount_that_nothing_covers_expires),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
