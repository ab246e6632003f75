#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "support/frame_paths.h"
#include "support/opens.h"

static void given_pids_are_held_by_identity(void **state)
{
	struct child *first = child_start(NULL, NULL);
	struct child *outsider = child_start(NULL, NULL);
	struct child *second = child_start(NULL, NULL);

	opens_watch(test_format("%d/", outsider->pid));

	struct isotop_collector *collector = FRAME_COLLECTOR(
		"demand=oom", test_format("scope.pids=%d, %d 30000", second->pid, first->pid));
	struct isotop_snapshot *snapshot = settled(collector);

	assert_int_equal(isotop_snapshot_process_count(snapshot), 2);
	assert_int_equal(isotop_snapshot_oom(snapshot, 0)->oom_rank +
				 isotop_snapshot_oom(snapshot, 1)->oom_rank,
			 3);
	assert_int_equal(opens_seen(), 0);

	child_stop(first);
	child_start_as(first->pid, NULL, NULL);
	snapshot = sample(collector);
	assert_int_equal(isotop_snapshot_process_count(snapshot), 1);
	assert_true(has_process(snapshot, second->pid));
}

static void *report_thread_id(void *argument)
{
	struct child *self = argument;

	self->values[0] = gettid();
	child_pause(self);
	return NULL;
}

static void start_thread(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, report_thread_id, self) == 0);
	child_rest();
}

static void id_of_a_thread_names_no_process(void **state)
{
	struct child *child = child_start(start_thread, NULL);
	const char *scope = test_format("scope.pids=%d", (int)child->values[0]);

	assert_int_equal(isotop_snapshot_process_count(sample(FRAME_COLLECTOR(scope))), 0);
}

/*
 * Leaves a child in values[0], and on request an orphan, which nobody saw with its parent, in [1].
 */
static void raise_a_family(struct child *self)
{
	require(setsid() > 0);

	pid_t pid = fork();

	if (pid == 0) {
		setsid();
		child_rest();
	}
	self->values[0] = pid;
	child_pause(self);
	pid = fork();
	if (pid == 0) {
		pid = fork();
		if (pid == 0)
			child_rest();
		self->values[1] = pid;
		_exit(0);
	}
	waitpid(pid, NULL, 0);
}

static void tree_keeps_descendants_that_were_reparented(void **state)
{
	struct child *root = child_start(raise_a_family, NULL);
	struct child *outsider = child_start(NULL, NULL);
	struct isotop_collector *collector =
		FRAME_COLLECTOR(test_format("scope.tree=%d", root->pid));

	assert_int_equal(isotop_snapshot_process_count(settled(collector)), 2);
	opens_watch(test_format("%d/", outsider->pid));
	child_step(root);
	child_stop(root);

	struct isotop_snapshot *snapshot = sample(collector);

	assert_int_equal(isotop_snapshot_process_count(snapshot), 2);
	assert_int_equal(opens_seen(), 0);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(process_of(snapshot, (int32_t)root->values[i])->ppid, 1);
		kill((pid_t)root->values[i], SIGKILL);
		wait_until(kill((pid_t)root->values[i], 0) < 0);
	}
	child_start_as(root->pid, NULL, NULL);
	assert_int_equal(isotop_snapshot_process_count(sample(collector)), 0);
}

static void cgroup_scope_follows_migration_and_takes_in_those_below(void **state)
{
	struct child *first = child_start(NULL, NULL);
	struct child *second = child_start(NULL, NULL);

	scratch_write("fs/cgroup/jobs/cgroup.procs", "%d\n", first->pid);
	scratch_write("fs/cgroup/jobs/one/cgroup.procs", "0\n");

	struct isotop_collector *collector = FRAME_COLLECTOR(
		"scope.cgroup=/jobs", test_format("sys_root=%s", scratch_path(".")));

	assert_int_equal(isotop_snapshot_process_count(settled(collector)), 1);
	scratch_write("fs/cgroup/jobs/cgroup.procs", "\n");
	scratch_write("fs/cgroup/jobs/one/cgroup.procs", "%d\n", second->pid);

	struct isotop_snapshot *snapshot = sample(collector);

	assert_int_equal(isotop_snapshot_process_count(snapshot), 1);
	assert_true(has_process(snapshot, second->pid));

	/* As when a service restarts. */
	assert_ok(rename(scratch_path("fs/cgroup/jobs"), scratch_path("gone")));
	assert_int_equal(isotop_snapshot_process_count(sample(collector)), 0);
	scratch_write("fs/cgroup/jobs/cgroup.procs", "%d\n", first->pid);
	assert_true(has_process(sample(collector), first->pid));
}

static void real_cgroup_is_a_scope(void **state)
{
	skip_unless_root("to make a cgroup");

	struct child *child = child_start(NULL, NULL);
	const char *top = access("/sys/fs/cgroup/unified", F_OK) == 0 ? "/sys/fs/cgroup/unified" :
									"/sys/fs/cgroup";
	char *folder = (char *)test_format("%s/isotop-test-XXXXXX", top);

	require(mkdtemp(folder));

	CLEANUP(close_fd) int members = open(test_format("%s/cgroup.procs", folder), O_WRONLY);
	int written = dprintf(members, "%d", child->pid);
	struct isotop_snapshot *snapshot =
		sample(FRAME_COLLECTOR(test_format("scope.cgroup=%s", folder + strlen(top))));

	child_stop(child);
	assert_ok(rmdir(folder));
	assert_true(written > 0);
	assert_int_equal(isotop_snapshot_process_count(snapshot), 1);
	assert_true(has_process(snapshot, child->pid));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(given_pids_are_held_by_identity),
		TEST(id_of_a_thread_names_no_process),
		TEST(tree_keeps_descendants_that_were_reparented),
		TEST(cgroup_scope_follows_migration_and_takes_in_those_below),
		TEST(real_cgroup_is_a_scope),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
