#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/main_thread.h"
#include "support/opens.h"
#include "support/written_proc.h"

#define MIB (1024.0 * 1024)
#define OLD_ROLLUP                                                                  \
	"0-1 ---p 0 00:00 0 [rollup]\nSwapPss: 7 kB\nPss_Dirty: 8 kB\nPss: %d kB\n" \
	"Shared_Clean: 1 kB\nShared_Dirty: 2 kB\nPrivate_Clean: 3 kB\nPrivate_Dirty: 4 kB\n"

static const struct isotop_memory_detail *detail_of(const struct isotop_snapshot *snapshot,
						    pid_t pid)
{
	return isotop_snapshot_memory_detail(snapshot, index_of(snapshot, pid));
}

static void touch(struct child *self)
{
	require(mmap(NULL, (size_t)(*(const int *)self->argument * MIB), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void touch_then_share(struct child *self)
{
	touch(self);
	child_pause(self);
	child_start(NULL, NULL);
}

static void touched_memory_is_private_until_it_is_shared(void **state)
{
	struct child *child = child_start(touch_then_share, &(int){ 100 });
	const struct isotop_memory_detail *alone =
		detail_of(settled(COLLECTOR("demand=memory_detail")), child->pid);

	child_step(child);

	const struct isotop_memory_detail *shared =
		detail_of(settled(COLLECTOR("demand=memory_detail")), child->pid);

	assert_between(alone->uss_bytes, 100 * MIB, 110 * MIB);
	assert_between(alone->pss_anon_bytes, 100 * MIB, 140 * MIB);
	assert_between(shared->uss_bytes, 0, 10 * MIB);
	assert_between(shared->shared_dirty_bytes, 100 * MIB, 180 * MIB);
	assert_between(alone->pss_bytes - shared->pss_bytes, 48 * MIB, 65 * MIB);
}

static void only_the_largest_are_read_and_a_reused_pid_inherits_nothing(void **state)
{
	struct child *large = child_start_as(20000, touch, &(int){ 100 });
	struct isotop_collector *collector =
		COLLECTOR("demand=memory_detail", "memory_detail.processes=1");
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_state(detail_of(snapshot, 20000)->reading.state, "known");
	assert_state(detail_of(snapshot, getpid())->reading.state, "none");
	child_stop(large);
	child_start_as(20000, NULL, NULL);
	assert_state(detail_of(sample(collector), 20000)->reading.state, "pending");
}

static void zombie_has_none_but_an_ended_main_thread_is_no_obstacle(void **state)
{
	struct child *zombie = child_zombie();
	struct child *living = child_without_main_thread();
	struct isotop_snapshot *snapshot = settled(COLLECTOR("demand=memory_detail"));

	assert_state(detail_of(snapshot, zombie->pid)->reading.state, "none");
	assert_between(detail_of(snapshot, living->pid)->pss_bytes, 4096, 1000 * MIB);
}

static void look_as_another_user(struct child *self)
{
	pid_t large = *(const pid_t *)self->argument;

	child_become(4001);

	struct isotop_snapshot *snapshot =
		refreshed(COLLECTOR("demand=memory_detail", "memory_detail.processes=1"));

	require(detail_of(snapshot, large)->reading.state == ISOTOP_STATE_UNREADABLE);
	require(detail_of(snapshot, getpid())->reading.state == ISOTOP_STATE_KNOWN);
	require(strstr(status_of(snapshot, "memory_detail")->reason, "CAP_SYS_PTRACE"));
	sampling_release();
}

static void unreadable_processes_take_no_place(void **state)
{
	skip_unless_root("changes its uid");
	child_run(look_as_another_user, &child_start(touch, &(int){ 100 })->pid);
}

static void write_rollups(int count, int pss_kib)
{
	for (int pid = 1; pid <= count; pid++) {
		written_process(pid, pid);
		scratch_write(test_format("%d/smaps_rollup", pid), OLD_ROLLUP, pss_kib);
	}
}

static void old_kernels_lack_the_split_or_the_file(void **state)
{
	written_process(1, 1);
	assert_contains(
		status_of(refreshed(WRITTEN_COLLECTOR("demand=memory_detail")), "memory_detail")
			->reason,
		"CONFIG_PROC_PAGE_MONITOR");
	write_rollups(2, 5);
	scratch_write("2/smaps_rollup", "Pss: lots\n");

	struct isotop_snapshot *snapshot = settled(WRITTEN_COLLECTOR("demand=memory_detail"));

	assert_int_equal(detail_of(snapshot, 1)->pss_bytes, 5 * 1024);
	assert_int_equal(detail_of(snapshot, 1)->uss_bytes, 7 * 1024);
	assert_state(detail_of(snapshot, 1)->memory_split_state, "unsupported");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "memory_split"));
	assert_state(detail_of(snapshot, 2)->reading.state, "unreadable");
}

static void absent_page_kind_costs_only_itself(void **state)
{
	write_rollups(2, 5);
	scratch_write("1/smaps_rollup", OLD_ROLLUP "Anonymous: 6 kB\nLocked: 9 kB\n", 5);
	scratch_write("2/smaps_rollup", "Pss: lots\n");

	struct isotop_snapshot *snapshot = settled(WRITTEN_COLLECTOR("demand=memory_detail"));
	const struct isotop_memory_detail *part = detail_of(snapshot, 1);

	assert_int_equal(part->anonymous_bytes, 6 * 1024);
	assert_int_equal(part->locked_bytes, 9 * 1024);
	assert_state(part->lazy_free_state, "unsupported");
	assert_state(part->page_kinds_state, "unsupported");
	assert_state(detail_of(snapshot, 2)->page_kinds_state, "unreadable");
}

static int take_2_ms(const char *path)
{
	if (strcmp(path, "smaps_rollup") == 0)
		usleep(2000);
	return 0;
}

static size_t count_with_pss(const struct isotop_snapshot *snapshot, uint64_t kib)
{
	size_t count = 0;

	for (size_t i = 0; i < isotop_snapshot_process_count(snapshot); i++)
		count += isotop_snapshot_memory_detail(snapshot, i)->pss_bytes == kib * 1024;
	return count;
}

static void budget_cuts_keeps_and_starves_none(void **state)
{
	write_rollups(8, 5);
	opens_hook(take_2_ms);

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=memory_detail", "memory_detail.budget_ms=1");

	assert_int_equal(count_with_pss(settled(collector), 5), 8);
	write_rollups(8, 6);

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(count_with_pss(snapshot, 6), 1);
	assert_int_equal(count_with_pss(snapshot, 5), 7);
	assert_contains(status_of(snapshot, "memory_detail")->reason, "budget_ms ran out");
	wait_until(count_with_pss(refreshed(collector), 6) == 8);
}

static int take_30_ms_of_cpu(const char *path)
{
	if (strcmp(path, "smaps_rollup") == 0)
		child_spin(0.03);
	return 0;
}

static void dear_process_rests_for_a_hundred_times_its_cost(void **state)
{
	write_rollups(1, 5);
	opens_hook(take_30_ms_of_cpu);

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=memory_detail");
	const struct isotop_memory_detail *first = detail_of(refreshed(collector), 1);
	const struct isotop_memory_detail *next;

	wait_until((next = detail_of(refreshed(collector), 1))->reading.time_ns !=
		   first->reading.time_ns);
	assert_true(next->reading.time_ns - first->reading.time_ns >= 3 * NS_PER_SECOND);
}

static atomic_int slow_reads;
static atomic_bool left_behind;

static int overrun_the_deadline(const char *path)
{
	if (strcmp(path, "smaps_rollup") == 0 && slow_reads++ == 0) {
		while (!left_behind)
			child_spin(0.01);
		child_spin(0.3);
	}
	return 0;
}

static void process_rests_though_its_scan_was_left_behind(void **state)
{
	write_rollups(1, 5);
	opens_hook(overrun_the_deadline);

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=memory_detail", "deadline_ms=300");

	wait_until(strstr(status_of(refreshed(collector), "memory_detail")->reason, "is skipped"));
	left_behind = true;
	wait_until(!strstr(status_of(refreshed(collector), "memory_detail")->reason, "is skipped"));

	struct isotop_snapshot *snapshot = settled(collector);

	assert_int_equal(slow_reads, 1);
	assert_state(detail_of(snapshot, 1)->reading.state, "unreadable");
	assert_contains(status_of(snapshot, "memory_detail")->reason, "pid 1 is left to rest");
}

static int answer_as_a_kernel_thread(const char *path)
{
	return strstr(path, "smaps_rollup") ? ESRCH : 0;
}

static void esrch_from_a_live_process_is_no_exit(void **state)
{
	write_rollups(1, 5);
	opens_hook(answer_as_a_kernel_thread);

	struct isotop_snapshot *snapshot = settled(WRITTEN_COLLECTOR("demand=memory_detail"));

	assert_state(detail_of(snapshot, 1)->reading.state, "none");
	assert_string_equal(status_of(snapshot, "memory_detail")->state, "active");
}

static void stuck_rollup_costs_only_its_process(void **state)
{
	write_rollups(2, 5);
	assert_ok(unlink(scratch_path("2/smaps_rollup")));
	assert_ok(mkfifo(scratch_path("2/smaps_rollup"), 0644));

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=memory_detail", "deadline_ms=300");
	struct isotop_snapshot *snapshot = settled(collector);

	assert_ok(close(open(scratch_path("2/smaps_rollup"), O_WRONLY)));
	assert_int_equal(detail_of(snapshot, 1)->pss_bytes, 5 * 1024);
	assert_state(detail_of(snapshot, 2)->reading.state, "unreadable");
	assert_contains(status_of(snapshot, "memory_detail")->reason, "pid 2 is skipped");
}

static void rollup_without_a_main_key_is_unsupported(void **state)
{
	write_rollups(2, 5);
	scratch_write("1/smaps_rollup", "Rss: 8 kB\nPss: 4 kB\n");
	scratch_write("2/smaps_rollup", "nonsense\n");

	struct isotop_snapshot *snapshot = settled(WRITTEN_COLLECTOR("demand=memory_detail"));

	assert_state(detail_of(snapshot, 1)->reading.state, "unsupported");
	assert_state(detail_of(snapshot, 2)->reading.state, "unreadable");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(touched_memory_is_private_until_it_is_shared),
		TEST(only_the_largest_are_read_and_a_reused_pid_inherits_nothing),
		TEST(zombie_has_none_but_an_ended_main_thread_is_no_obstacle),
		TEST(unreadable_processes_take_no_place),
		TEST(old_kernels_lack_the_split_or_the_file),
		TEST(absent_page_kind_costs_only_itself),
		TEST(rollup_without_a_main_key_is_unsupported),
		TEST(budget_cuts_keeps_and_starves_none),
		TEST(dear_process_rests_for_a_hundred_times_its_cost),
		TEST(process_rests_though_its_scan_was_left_behind),
		TEST(esrch_from_a_live_process_is_no_exit),
		TEST(stuck_rollup_costs_only_its_process),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
