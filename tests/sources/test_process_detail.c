#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/main_thread.h"
#include "support/written_proc.h"

#define MIB ((size_t)1 << 20)

static const struct isotop_process_detail *detail_of(const struct isotop_snapshot *snapshot,
						     pid_t pid)
{
	return isotop_snapshot_process_detail(snapshot, index_of(snapshot, pid));
}

static void *fill(size_t size, int sharing)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    sharing | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

static void leave_traces(struct child *self)
{
	struct rusage usage;

	munmap(fill(100 * MIB, MAP_PRIVATE), 100 * MIB);
	fill(20 * MIB, MAP_SHARED);
	require(chdir(self->argument) == 0);
	require(syscall(SYS_ioprio_set, 1, 0, 2 << 13 | 6) == 0);
	for (int i = 0; i < 50; i++)
		usleep(100);
	require(getrusage(RUSAGE_THREAD, &usage) == 0);
	self->values[0] = usage.ru_nvcsw;
}

static void child_is_described_as_it_behaved(void **state)
{
	const char *home = scratch_path("home");

	assert_ok(mkdir(home, 0755));

	struct child *child = child_start(leave_traces, (void *)home);
	struct isotop_collector *collector = COLLECTOR("demand=process_detail");

	child_await_sleep(child);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_process_detail *part = detail_of(snapshot, child->pid);

	assert_between(part->peak_rss_bytes - process_of(snapshot, child->pid)->rss_bytes,
		       70.0 * MIB, 90.0 * MIB);
	assert_between(part->shared_rss_bytes, 19.0 * MIB, 40.0 * MIB);
	assert_between(part->voluntary_switches - (uint64_t)child->values[0], 1, 10);
	assert_contains(part->wait_channel, "pause");
	assert_string_equal(part->cwd, home);
	assert_false(part->cwd_deleted);
	assert_string_equal(part->io_class, "best-effort");
	assert_int_equal(part->io_priority, 6);
	assert_ok(rmdir(home));
	part = detail_of(refreshed(collector), child->pid);
	assert_string_equal(part->cwd, home);
	assert_int_equal(part->cwd_deleted, 1);
}

static void mix_ids(struct child *self)
{
	require(setresgid(4003, 4004, 0) == 0 && setresuid(4001, 4002, 0) == 0);
}

static void look_as_another_user(struct child *self)
{
	child_become(4005);

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand=process_detail"));
	const struct isotop_process_detail *part = detail_of(snapshot, *(pid_t *)self->argument);

	require(part->real_uid == 4001 && part->real_gid == 4003 && part->gid == 4004);
	require(part->cwd_state == ISOTOP_STATE_UNREADABLE);
	require(part->wait_channel_state == ISOTOP_STATE_UNREADABLE);
	require(strstr(status_of(snapshot, "process_detail")->reason, "CAP_SYS_PTRACE"));
	sampling_release();
}

static void another_user_sees_the_ids_but_not_the_cwd(void **state)
{
	skip_unless_root("changes its uid");
	child_run(look_as_another_user, &child_start(mix_ids, NULL)->pid);
}

static void zombie_has_no_memory_but_an_ended_main_thread_is_no_obstacle(void **state)
{
	struct child *zombie = child_zombie();
	struct child *living = child_without_main_thread();
	struct isotop_snapshot *snapshot = settled(COLLECTOR("demand=process_detail"));

	assert_state(detail_of(snapshot, zombie->pid)->footprint_state, "none");
	assert_state(detail_of(snapshot, zombie->pid)->swap_state, "none");
	assert_state(detail_of(snapshot, zombie->pid)->cwd_state, "none");
	assert_state(detail_of(snapshot, living->pid)->footprint_state, "known");
	assert_state(detail_of(snapshot, living->pid)->cwd_state, "known");
	assert_string_equal(detail_of(snapshot, living->pid)->cwd,
			    detail_of(snapshot, getpid())->cwd);
}

static void budget_reaches_all_and_foreign_pids_get_no_system_call(void **state)
{
	for (int pid = 1; pid <= 9; pid++) {
		written_process(pid, 1);
		scratch_write(test_format("%d/status", pid),
			      "VmSize: 9 kB\nVmHWM: 8 kB\nRssFile: 1 kB\nRssShmem: 2 kB\n"
			      "VmSwap: %d kB\nnonvoluntary_ctxt_switches: 5\n"
			      "voluntary_ctxt_switches: 4\nUid: many\n",
			      pid);
	}

	struct isotop_snapshot *snapshot =
		settled(WRITTEN_COLLECTOR("demand=process_detail", "process_detail.budget=2"));

	for (int pid = 1; pid <= 9; pid++)
		assert_int_equal(detail_of(snapshot, pid)->swap_bytes, pid * 1024);
	assert_contains(status_of(snapshot, "process_detail")->reason, "ran out with 7 processes");
	assert_int_equal(detail_of(snapshot, 1)->shared_rss_bytes, 3 * 1024);
	assert_int_equal(detail_of(snapshot, 1)->voluntary_switches, 4);
	assert_int_equal(detail_of(snapshot, 1)->involuntary_switches, 5);
	assert_state(detail_of(snapshot, 1)->ids_state, "unreadable");
	assert_state(detail_of(snapshot, 1)->io_class_state, "unsupported");
}

static void absent_key_is_unsupported(void **state)
{
	written_process(1, 1);
	scratch_write("1/status",
		      "VmSize: 9 kB\nRssFile: 1 kB\nVmSwap: 2 kB\nUid: 1 2 3 4\nGid: 5 6 7 8\n");

	const struct isotop_process_detail *part =
		detail_of(settled(WRITTEN_COLLECTOR("demand=process_detail")), 1);

	assert_state(part->footprint_state, "unsupported");
	assert_state(part->peak_rss_state, "unsupported");
	assert_state(part->shared_rss_state, "unsupported");
	assert_int_equal(part->swap_bytes, 2048);
	assert_state(part->switches_state, "unsupported");
	assert_int_equal(part->gid, 6);
}

/* A program that was built on 1.0 knows no other state for these sizes. */
static void demo_gives_the_state_of_the_whole_footprint(void **state)
{
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_demo_snapshot(0, &snapshot));
	assert_state(detail_of(snapshot, 1)->footprint_state, "known");
	assert_state(detail_of(snapshot, 2)->footprint_state, "none");
	isotop_snapshot_unref(snapshot);
}

static void further_lines_of_status_are_parsed_each_on_its_own(void **state)
{
	written_process(7, 1);
	scratch_write("7/status",
		      "Uid:\t1\t2\t3\t4\nGid:\t5\t6\nGroups:\t27 100 \nNStgid:\t7\t40\t1\n"
		      "SigIgn:\tffffffffffffffff\nCapEff:\t0000000000003000\n"
		      "CapPrm:\tjunk\nSeccomp:\t2\nCpus_allowed_list:\t0-3,8\n");
	scratch_write("7/autogroup", "/autogroup-12 nice -5\n");
	scratch_write("7/attr/current", "docker-default (enforce)\n");

	const struct isotop_process_detail *part =
		detail_of(refreshed(WRITTEN_COLLECTOR("demand=process_detail")), 7);

	assert_int_equal(part->saved_uid, 3);
	assert_state(part->saved_gid_state, "unsupported");
	assert_string_equal(part->supplementary_groups, "27 100");
	assert_int_equal(part->namespace_pid, 1);
	assert_string_equal(part->ignored_signals, "ffffffffffffffff");
	assert_string_equal(part->effective_capabilities, "0000000000003000");
	assert_state(part->permitted_capabilities_state, "unreadable");
	assert_state(part->ambient_capabilities_state, "unsupported");
	assert_string_equal(part->seccomp, "filter");
	assert_state(part->no_new_privileges_state, "unsupported");
	assert_string_equal(part->allowed_cpus, "0-3,8");
	assert_int_equal(part->autogroup, 12);
	assert_int_equal(part->autogroup_nice, -5);
	assert_string_equal(part->security_label, "docker-default (enforce)");
}

static void leave_the_namespace_later(struct child *self)
{
	child_pause(self);
	require(unshare(CLONE_NEWUTS) == 0);
}

static void namespaces_are_kept_while_it_sleeps_and_read_once_it_has_run(void **state)
{
	struct child *child = child_start(leave_the_namespace_later, NULL);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=process_detail");
	const char *link = test_format("/proc/%d/ns/uts", child->pid);
	struct stat before;
	struct stat after;

	assert_ok(stat(link, &before));
	child_await_sleep(child);
	settled(collector);
	assert_int_equal(detail_of(refreshed(collector), child->pid)->uts_namespace, before.st_ino);
	child_step(child);
	assert_ok(stat(link, &after));
	assert_int_not_equal(after.st_ino, before.st_ino);
	assert_int_equal(detail_of(refreshed(collector), child->pid)->uts_namespace, after.st_ino);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(child_is_described_as_it_behaved),
		TEST(demo_gives_the_state_of_the_whole_footprint),
		TEST(further_lines_of_status_are_parsed_each_on_its_own),
		TEST(namespaces_are_kept_while_it_sleeps_and_read_once_it_has_run),
		TEST(another_user_sees_the_ids_but_not_the_cwd),
		TEST(zombie_has_no_memory_but_an_ended_main_thread_is_no_obstacle),
		TEST(absent_key_is_unsupported),
		TEST(budget_reaches_all_and_foreign_pids_get_no_system_call),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
