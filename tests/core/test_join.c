/* A value reaches a process only if that very process was alive before and after its scan. */
#include <poll.h>

#include "os/clock.h"
#include "support/opens.h"
#include "support/probe.h"
#include "support/support.h"

static struct probe *probe;

static struct isotop_options *probe_options(void)
{
	struct isotop_options *options = OPTIONS("without=all", "frame_path=procfs");

	probe = probe_add(options, "probe", 0, 0);
	assert_ok(isotop_options_set(options, "demand", "probe"));
	return options;
}

static size_t rows_naming(const struct isotop_snapshot *snapshot, int32_t pid)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "probe");
	const struct probe_row *row;
	size_t count = 0;

	for (size_t i = 0; (row = isotop_snapshot_row(snapshot, table, i)); i++)
		count += row->pid == pid || row->peer_pid == pid;
	return count;
}

static void reused_pid_inherits_nothing(void **state)
{
	struct child *first = child_start(NULL, NULL);
	struct isotop_collector *collector = collector_from(probe_options());

	probe->peer = first->pid;

	struct isotop_snapshot *before = refreshed(collector);

	child_stop(first);
	child_start_as(first->pid, NULL, NULL);

	struct isotop_snapshot *after = sample(collector);
	const struct probe_part *part = probe_part(after, "probe", first->pid);
	const struct probe_part *own = probe_part(after, "probe", getpid());

	assert_string_equal(probe_part(before, "probe", first->pid)->label,
			    test_format("pid %d", first->pid));
	assert_int_equal(probe_part(before, "probe", getpid())->peer_pid, first->pid);
	assert_int_equal(rows_naming(before, first->pid), 3);

	assert_state(part->reading.state, "pending");
	assert_int_equal(part->scan, UINT64_MAX);
	assert_string_equal(part->label, "");
	assert_int_equal(rows_naming(after, first->pid), 0);
	assert_string_equal(own->label, test_format("pid %d", getpid()));
	assert_state(own->peer_state, "none");
	assert_int_equal(own->peer_pid, INT32_MIN);

	assert_state(probe_part(refreshed(collector), "probe", first->pid)->reading.state, "known");
}

static void process_born_after_the_cycle_began_is_pending(void **state)
{
	struct isotop_collector *collector = collector_from(probe_options());

	refreshed(collector);
	probe->hold = true;
	assert_int_equal(isotop_collector_refresh(collector, 0), -ETIMEDOUT);
	wait_until(probe->blocked);

	uint64_t held_scan = (uint64_t)probe->scans;
	struct child *child = child_start(NULL, NULL);

	clock_finish_tick_of(isotop_now_ns());
	sample(collector);
	probe->hold = false;
	wait_until(probe_part(sample(collector), "probe", getpid())->scan == held_scan);
	assert_state(probe_part(sample(collector), "probe", child->pid)->reading.state, "pending");
}

static struct child *victim;
static struct isotop_collector *racing;
static pid_t sampling_thread;

/* Between the read of the processes and the merge: the pid is reused, and a scan of it ends. */
static int race_after_last_read(const char *path)
{
	struct pollfd cycle = { isotop_collector_fd(racing), POLLIN, 0 };
	pid_t pid = victim->pid;

	if (gettid() != sampling_thread || strtol(path, NULL, 10) != pid + 1)
		return 0;
	opens_hook(NULL);
	child_stop(victim);
	child_start_as(pid, NULL, NULL);
	probe->hold = false;
	require(poll(&cycle, 1, PATIENCE_MS) == 1);
	return 0;
}

static void reuse_between_the_read_and_the_merge_is_not_joined(void **state)
{
	child_start_as(5001, NULL, NULL);
	victim = child_start_as(5000, NULL, NULL);
	racing = collector_from(probe_options());
	sampling_thread = gettid();

	uint64_t safe_scan = probe_part(refreshed(racing), "probe", victim->pid)->scan;

	probe->hold = true;
	assert_int_equal(isotop_collector_refresh(racing, 0), -ETIMEDOUT);
	wait_until(probe->blocked);
	opens_hook(race_after_last_read);

	/* The sample still lists the first owner, but the held scan has read the second. */
	assert_int_equal(probe_part(sample(racing), "probe", 5000)->scan, safe_scan);

	struct isotop_snapshot *next = sample(racing);

	assert_int_equal(probe_part(next, "probe", 5001)->scan, safe_scan + 1);
	assert_state(probe_part(next, "probe", 5000)->reading.state, "pending");
}

static struct isotop_snapshot *merged(struct isotop_background *background,
				      const struct isotop_identity *identities, size_t count)
{
	struct isotop_extras *extras;
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_background_refresh(background, PATIENCE_MS));
	assert_ok(isotop_background_extras(background, &extras));
	assert_ok(isotop_merge(extras, identities, count, isotop_now_ns(), &snapshot));
	isotop_extras_unref(extras);
	return snapshot;
}

static void host_merges_against_its_own_table(void **state)
{
	const struct isotop_identity published[] = { { .pid = 9, .start_ticks = 90 },
						     { .pid = 7, .start_ticks = 70 } };
	const struct isotop_identity now[] = { { .pid = 9, .start_ticks = 90 },
					       { .pid = 8, .start_ticks = 80 },
					       { .pid = 7, .start_ticks = 71 } };
	struct isotop_background *background;

	assert_ok(isotop_background_new(probe_options(), &background));
	assert_int_equal(isotop_background_refresh(background, 0), -ENODATA);
	assert_ok(isotop_background_publish(background, published, 2, isotop_now_ns()));

	struct isotop_snapshot *snapshot = merged(background, now, 3);

	assert_ok(isotop_background_free(background));
	assert_int_equal(index_of(snapshot, 7), 2);
	assert_string_equal(probe_part(snapshot, "probe", 9)->label, "pid 9");
	assert_state(probe_part(snapshot, "probe", 8)->reading.state, "pending");
	assert_state(probe_part(snapshot, "probe", 7)->reading.state, "pending");
	assert_state(process_of(snapshot, 9)->stat_state, "off");
	assert_state(isotop_snapshot_system(snapshot)->memory_state, "off");
	assert_true(isotop_snapshot_sampler(snapshot)->running);
	isotop_snapshot_unref(snapshot);
}

static void extras_newer_than_the_read_are_stale(void **state)
{
	const struct isotop_identity twice[] = { { .pid = 7, .start_ticks = 70 },
						 { .pid = 7, .start_ticks = 71 } };
	struct isotop_background *background;
	struct isotop_snapshot *snapshot;
	struct isotop_extras *extras;
	int64_t began_ns = isotop_now_ns();

	assert_ok(isotop_background_new(probe_options(), &background));
	assert_int_equal(isotop_background_publish(background, twice, 2, began_ns), -EINVAL);
	assert_ok(isotop_background_publish(background, twice, 1, began_ns));
	assert_ok(isotop_background_refresh(background, PATIENCE_MS));
	assert_ok(isotop_background_extras(background, &extras));
	assert_true(isotop_extras_cycle(extras) >= 1);
	assert_int_equal(isotop_merge(extras, twice, 1, began_ns, &snapshot), -ESTALE);
	isotop_extras_unref(extras);
	assert_ok(isotop_background_free(background));
}

static void identity_is_not_published_in_the_tick_of_its_start(void **state)
{
	uint64_t tick = clock_finish_tick_of(isotop_now_ns());
	int64_t began_ns = isotop_now_ns();
	const struct isotop_identity identities[] = {
		{ .pid = 7, .start_ticks = tick },
		{ .pid = 8, .start_ticks = clock_boot_ticks(isotop_now_ns()) }
	};
	struct isotop_background *background;

	assert_ok(isotop_background_new(probe_options(), &background));
	assert_ok(isotop_background_publish(background, identities, 2, began_ns));

	struct isotop_snapshot *snapshot = merged(background, identities, 2);

	assert_state(probe_part(snapshot, "probe", 7)->reading.state, "known");
	assert_state(probe_part(snapshot, "probe", 8)->reading.state, "pending");
	isotop_snapshot_unref(snapshot);
	assert_ok(isotop_background_free(background));
}

static void refresh_reaches_a_child_that_was_just_born(void **state)
{
	struct isotop_collector *collector = collector_from(probe_options());

	for (int i = 0; i < 20; i++) {
		struct child *child = child_start(NULL, NULL);

		assert_state(probe_part(refreshed(collector), "probe", child->pid)->reading.state,
			     "known");
	}
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(reused_pid_inherits_nothing),
		TEST(process_born_after_the_cycle_began_is_pending),
		TEST(reuse_between_the_read_and_the_merge_is_not_joined),
		TEST(host_merges_against_its_own_table),
		TEST(extras_newer_than_the_read_are_stale),
		TEST(identity_is_not_published_in_the_tick_of_its_start),
		TEST(refresh_reaches_a_child_that_was_just_born),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
