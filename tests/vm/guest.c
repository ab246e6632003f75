/* What needs a machine of its own: no diag modules, a CPU taken offline, a step of the clock. */
#include <arpa/inet.h>
#include <time.h>

#include "os/clock.h"
#include "support/frame_paths.h"

static void listen_and_connect(struct child *self)
{
	struct sockaddr_in address = { AF_INET, htons(4242), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (self->argument) {
		require(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
		return;
	}
	require(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0);
	child_pause(self);
	require(accept(fd, NULL, NULL) >= 0);
}

static void sockets_are_found_without_the_diag_modules(void **state)
{
	struct child *server = child_start(listen_and_connect, NULL);
	struct child *client = child_start(listen_and_connect, "connect");

	child_step(server);

	struct isotop_snapshot *snapshot = settled(COLLECTOR("frame_path=cpuclock"));
	const struct isotop_link *link = isotop_snapshot_link(snapshot, 0);

	assert_int_not_equal(access("/sys/module/inet_diag", F_OK), 0);
	require(link);
	assert_int_equal(link->pid, server->pid);
	assert_int_equal(link->peer_pid, client->pid);
	assert_contains(status_of(snapshot, "sockets")->reason, "diag");
	assert_true(isnan(isotop_snapshot_link_traffic(snapshot, 0)->traffic_rate));

	/* BPF gives all of TCP without them. */
	snapshot = settled(COLLECTOR("frame_path=bpf"));
	assert_int_equal(isotop_snapshot_link_count(snapshot), 1);
	assert_state(isotop_snapshot_link_traffic(snapshot, 0)->traffic_state, "known");
}

static void switch_cpu(const char *online)
{
	CLEANUP(close_fd) int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);

	assert_int_equal(write(fd, online, 1), 1);
}

static size_t interrupt_rows(const struct isotop_snapshot *snapshot, uint32_t cpu)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "interrupts");
	union isotop_value value;
	size_t count = 0;

	for (size_t i = 0; i < isotop_snapshot_row_count(snapshot, table); i++)
		count += isotop_snapshot_value(snapshot, isotop_table_find_column(table, "cpu"), i,
					       &value) == ISOTOP_STATE_KNOWN &&
			 value.natural == cpu;
	return count;
}

static void cpu_leaves_the_tables_and_comes_back_pending(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=interrupts");
	struct isotop_snapshot *before = settled(collector);

	switch_cpu("0");

	struct isotop_snapshot *without = settled(collector);

	switch_cpu("1");

	struct isotop_snapshot *after = sample(collector);

	assert_int_equal(isotop_snapshot_cpu_count(before), 2);
	assert_true(interrupt_rows(before, 1) > 0);
	assert_int_equal(isotop_snapshot_cpu_count(without), 1);
	assert_int_equal(interrupt_rows(without, 1), 0);
	assert_between(isotop_snapshot_cpu(without, 0)->busy_percent, 0, 100.001);
	assert_int_equal(isotop_snapshot_cpu_count(after), 2);
	assert_state(isotop_snapshot_cpu(after, 1)->usage_state, "pending");
	assert_between(isotop_snapshot_cpu(settled(collector), 1)->busy_percent, 0, 100.001);
}

static void step_wall_clock(time_t seconds)
{
	struct timespec now;

	assert_ok(clock_gettime(CLOCK_REALTIME, &now));
	now.tv_sec += seconds;
	assert_ok(clock_settime(CLOCK_REALTIME, &now));
}

static void step_of_the_wall_clock_changes_no_identity_or_rate(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR("demand=oom");

	child_freeze(child);

	const struct isotop_process *before = process_of(settled(collector), child->pid);

	step_wall_clock(-3600);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_process *after = process_of(snapshot, child->pid);

	step_wall_clock(3600);
	assert_int_equal(after->start_ticks, before->start_ticks);
	assert_between(after->cpu_percent, 0, 0);
	assert_between(before->started_unix - after->started_unix, 3599, 3601);
	assert_state(isotop_snapshot_oom(snapshot, index_of(snapshot, child->pid))->reading.state,
		     "known");
}

static void switch_delay_accounting(const char *on)
{
	CLEANUP(close_fd) int fd = open("/proc/sys/kernel/task_delayacct", O_WRONLY);

	assert_int_equal(write(fd, on, 1), 1);
}

static void waits_for_io_and_swap_follow_the_sysctl(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=delays");

	switch_delay_accounting("1");

	struct isotop_snapshot *on = settled(collector);

	switch_delay_accounting("0");
	assert_state(isotop_snapshot_delays(on, 0)->io_wait_rate_state, "known");
	assert_state(isotop_snapshot_delays(on, 0)->swap_wait_rate_state, "known");
	assert_state(isotop_snapshot_delays(refreshed(collector), 0)->io_wait_state, "unsupported");
}

/* Outside the sandbox, which has none. Pid 2 is kthreadd. */
static void kernel_threads_are_listed_and_have_no_memory(void **state)
{
	uint64_t began_ticks = clock_finish_tick_of(isotop_now_ns());
	struct isotop_snapshot *snapshot =
		settled(COLLECTOR(frame_path_setting(), "demand=memory_detail,oom"));
	const struct isotop_process *process;
	size_t idle_workers = 0;

	for (size_t i = 0; (process = isotop_snapshot_process(snapshot, i)); i++) {
		/* The kernel starts workers as it likes, and a new one is pending. */
		if (process->start_ticks > began_ticks)
			continue;
		assert_int_equal(process->kernel_thread, process->pid == 2 || process->ppid == 2);
		if (!process->kernel_thread)
			continue;
		assert_int_equal(process->rss_bytes, 0);
		assert_state(isotop_snapshot_command(snapshot, i)->command_state, "none");
		assert_state(isotop_snapshot_memory_detail(snapshot, i)->reading.state, "none");
		assert_state(isotop_snapshot_oom(snapshot, i)->oom_rank_state, "none");
		idle_workers += *process->state == 'I' && strlen(process->name) > 15;
	}
	assert_true(idle_workers > 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(sockets_are_found_without_the_diag_modules),
		TEST(cpu_leaves_the_tables_and_comes_back_pending),
	};
	const struct CMUnitTest on_each_path[] = { TEST(
		step_of_the_wall_clock_changes_no_identity_or_rate) };

	if (!getenv("ISOTOP_VM")) {
		fputs("this changes the whole machine: run it with ./dev test-vm\n", stderr);
		return 2;
	}

	const struct CMUnitTest outside[] = {
		TEST(kernel_threads_are_listed_and_have_no_memory),
		TEST(waits_for_io_and_swap_follow_the_sysctl),
	};

	if (!getenv("ISOTOP_SANDBOX") && run_on_each_frame_path(outside, COUNT_OF(outside)) != 0)
		return 1;
	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL) + run_on_each_frame_path(on_each_path, 1);
}
