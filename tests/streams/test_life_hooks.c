/* Life events through BPF, inside the sandbox's pid namespace. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "bpf/programs/hook_records.h"
#include "listening.h"
#include "os/clock.h"
#include "os/file.h"
#include "support/frame_paths.h"
#include "support/own_maps.h"

/* A sanitizer's mappings make a fork many times slower, and so does an emulator. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CHILDREN 200
#else
#define CHILDREN (getenv("ISOTOP_VM") ? 200 : 2000)
#endif
#define BATCH 100

enum { REAPED_CPU_US };

static struct story *begin(struct isotop_collector *collector)
{
	struct story *story = story_begin(collector);

	assert_string_equal(status_of(story->last, "life_events")->reason, "");
	require(has_name(isotop_snapshot_sources(story->last), "bpf"));
	return story;
}

static int64_t microseconds(struct timeval time)
{
	return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void run_sleepers(struct child *self)
{
	for (int number = 0; number < CHILDREN; number++) {
		struct rusage usage;
		char name[32];

		if (number % BATCH == 0)
			child_pause(self);
		snprintf(name, sizeof(name), "child-%d", number);

		pid_t pid = fork();

		if (pid == 0)
			execl("/bin/sleep", name, "0.001", NULL);
		require(pid > 0 && wait4(pid, NULL, 0, &usage) == pid);
		self->values[REAPED_CPU_US] +=
			microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
	}
}

static void each_short_life_has_its_command_and_all_its_cpu_time(void **state)
{
	struct child *parent = child_start(run_sleepers, NULL);
	struct story *story = begin(EVENTS(NULL));
	double cpu_seconds = 0;
	int forks = 0;

	story->family[0] = parent->pid;
	for (int i = 0; i < CHILDREN / BATCH; i++)
		child_step(parent);
	wait_until(story_read(story)->count >= (size_t)3 * CHILDREN);
	for (size_t i = 0; i < story->count; i++) {
		const struct isotop_life_event *fork = story->events[i];
		const struct isotop_life_event *life[3] = { 0 };
		size_t count = 0;

		if (strcmp(fork->kind, "fork") != 0)
			continue;
		for (size_t j = i; j < story->count; j++) {
			const struct isotop_life_event *event = story->events[j];

			if (event->pid != fork->pid)
				continue;
			require(count < 3 && event->start_ticks == fork->start_ticks);
			require(strcmp(event->mechanism, "bpf") == 0 && !event->identity_estimated);
			life[count++] = event;
		}
		require(count == 3);
		assert_state(fork->command_state, "none");
		assert_string_equal(life[1]->command, test_format("child-%d 0.001", forks++));
		assert_string_equal(life[1]->name, "sleep");
		assert_int_equal(life[2]->exit_code, 0);
		assert_between(life[2]->peak_rss_bytes, 4096, 1e10);
		assert_state(life[2]->net_state, "none");
		cpu_seconds += life[2]->cpu_seconds;
	}
	assert_int_equal(forks, CHILDREN);
	assert_int_equal(dropped(story), 0);
	/* A child can be reaped before its last moments on the CPU have been counted. */
	assert_between(cpu_seconds * 1e6 / (double)parent->values[REAPED_CPU_US], 0.99, 3);
}

static void become_a_stranger(struct child *self)
{
	static char argument[6000];

	child_pause(self);
	child_become(54321);
	memset(argument, '0', sizeof(argument) - 1);
	execl("/bin/sleep", "sleep", "1000", argument, NULL);
}

static void events_have_the_identity_user_and_cgroup_of_the_row(void **state)
{
	struct story *story = begin(COLLECTOR("without=all", "demand=life_events,commands"));
	struct child *child = child_start(become_a_stranger, NULL);
	const struct isotop_life_event *fork = story_await(story, child->pid, "fork");
	struct isotop_snapshot *snapshot = refreshed(story->collector);
	const struct isotop_command *row =
		isotop_snapshot_command(snapshot, index_of(snapshot, child->pid));

	assert_int_equal(fork->start_ticks, process_of(snapshot, child->pid)->start_ticks);
	assert_int_equal(fork->ppid, getpid());
	assert_string_equal(fork->user, "root");
	assert_string_equal(fork->cgroup,
			    row->cgroup_state == ISOTOP_STATE_KNOWN ? row->cgroup : "/");
	child_resume(child);

	const struct isotop_life_event *exec = story_await(story, child->pid, "exec");

	assert_int_equal(exec->uid, 54321);
	assert_string_equal(exec->user, "54321");
	assert_int_equal(exec->command_truncated, 1);
	assert_int_equal(strlen(exec->command), 4096);
	assert_memory_equal(exec->command, "sleep 1000 000", 14);
	child_stop(child);
	assert_string_equal(story_await(story, child->pid, "exit")->cgroup, fork->cgroup);
}

static void spin_a_little(struct child *self)
{
	child_spin(0.0105);
}

static void a_zombie_has_the_cpu_time_of_its_clock(void **state)
{
	struct story *story = begin(EVENTS(NULL));
	struct child *child = child_start(spin_a_little, NULL);
	uint64_t cpu_ns;

	kill(child->pid, SIGKILL);

	const struct isotop_life_event *exit = story_await(story, child->pid, "exit");

	assert_ok(clock_process_cpu(child->pid, &cpu_ns));
	assert_between(exit->cpu_seconds, 0.0105, seconds_from_ns((int64_t)cpu_ns));
}

static void *rest(void *unused)
{
	child_rest();
}

static void keep_threads(struct child *self)
{
	pthread_t thread;

	for (int i = 0; i < 8; i++)
		require(pthread_create(&thread, NULL, rest, NULL) == 0);
}

static void threads_that_end_together_give_one_exit(void **state)
{
	struct story *story = begin(EVENTS(NULL));
	pid_t pids[30];

	for (size_t i = 0; i < COUNT_OF(pids); i++) {
		struct child *child = child_start(keep_threads, NULL);

		pids[i] = child->pid;
		child_stop(child);
	}
	for (size_t i = 0; i < COUNT_OF(pids); i++)
		assert_int_equal(story_await(story, pids[i], "exit")->signal, SIGKILL);
	assert_int_equal(story->count, 2 * COUNT_OF(pids));
}

static void watch_a_new_namespace(struct child *self)
{
	require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	require(mount("proc", "/proc", "proc", 0, NULL) == 0);

	struct story *story = begin(EVENTS(NULL));
	size_t events = 0;

	child_pause(self->argument);

	struct child *marker = child_start(NULL, NULL);

	child_stop(marker);
	wait_until((events += isotop_snapshot_life_event_count(story_read(story)->last),
		    story->count == 2));
	require(events == 2);
}

static void enter_a_new_namespace(struct child *self)
{
	require(unshare(CLONE_NEWPID | CLONE_NEWNS) == 0);
	child_run(watch_a_new_namespace, self);
}

static void processes_outside_the_namespace_give_no_events(void **state)
{
	struct child *watcher = child_start(enter_a_new_namespace, NULL);

	child_step(prepare_brood(20, 0));
	child_step(watcher);
}

/* The test stops this process, thread and all, while children come and go. */
static void listen_through_a_stop(struct child *self)
{
	struct story *story = begin(EVENTS("life_events.buffer_bytes=16384"));

	story->family[0] = getppid();
	child_pause(self);
	wait_until(dropped(story_read(story)) >= 100);
	require(strcmp(story_await(story, (pid_t)self->values[0], "exit")->mechanism,
		       "sample_diff") == 0);
}

static void a_full_ring_is_counted_and_made_good(void **state)
{
	struct child *parent = prepare_brood(400, 0);
	struct child *ends = child_start(NULL, NULL);
	struct child *listener = child_start(listen_through_a_stop, NULL);

	child_freeze(listener);
	child_step(parent);
	child_stop(ends);
	listener->values[0] = ends->pid;
	child_step(listener);
}

static void fork_on_request(struct child *self)
{
	for (;;) {
		child_pause(self);
		if (fork() == 0)
			_exit(0);
		self->values[0] = wait(NULL);
	}
}

static bool shows_a_fork(struct story *story, struct child *parent)
{
	child_step(parent);
	story_read(story);
	for (size_t i = 0; i < story->count; i++) {
		if (story->events[i]->ppid == parent->pid)
			return true;
	}
	return false;
}

static void a_new_scope_replaces_the_old(void **state)
{
	struct child *old = child_start(fork_on_request, NULL);
	struct child *new = child_start(fork_on_request, NULL);
	struct story *story = begin(EVENTS(test_format("scope.tree=%d", old->pid)));

	story->family[0] = old->pid;
	story->family[1] = new->pid;
	child_step(new);
	child_step(old);
	story_await(story, (pid_t)old->values[0], "exit");
	assert_int_equal(story->count, 2);
	assert_ok(isotop_collector_set_option(story->collector, "scope.tree",
					      test_format("%d", new->pid)));
	wait_until(shows_a_fork(story, new));
	child_step(old);
	child_step(new);
	story_await(story, (pid_t) new->values[0], "exit");
	assert_string_equal(story_of(story, (pid_t)old->values[0]), "");
	assert_string_equal(story_of(story, new->pid), "");
}

static bool maps_a_ring(void)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };

	require(file_read(AT_FDCWD, "/proc/self/maps", &maps) == 0);
	return strstr(maps.text, "bpf-map");
}

static void the_hooks_go_with_the_demand(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all");

	refreshed(collector);

	size_t descriptors = own_descriptors();

	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_LIFE_EVENTS));
	begin(collector);
	assert_true(maps_a_ring());
	assert_ok(isotop_collector_set_demand(collector, 0));
	sample(collector);
	wait_until(own_descriptors() <= descriptors && !maps_a_ring());
}

static bool next_exit_is_partial(struct story *story)
{
	struct child *child = child_start(NULL, NULL);
	pid_t pid = child->pid;

	child_stop(child);
	return story_await(story, pid, "exit")->reading.partial;
}

static void entries_that_no_reaping_removed_make_room(void **state)
{
	/* The maps of an earlier test go with its threads. */
	wait_until(count_threads("isotop-") == 0);

	struct story *story = begin(EVENTS(NULL));
	struct child *refused = child_start(NULL, NULL);

	own_map_fill("life_exited", sizeof(struct hook_identity));
	/* As a zombie, it need not wait for a final usage that will not come. */
	assert_ok(kill(refused->pid, SIGKILL));
	story_await(story, refused->pid, "exit");
	wait_until(dropped(story_read(story)) > 0);
	wait_until(!next_exit_is_partial(story));
}

static void filter_later(struct child *self)
{
	struct story *story = begin(EVENTS(NULL));
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	/* A thread that has just found no filter would go on to the call. */
	wait_until(other_threads_sleep());
	require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			&(struct sock_fprog){ COUNT_OF(code), code }) == 0);
	wait_until(strstr(status_of(story_read(story)->last, "life_events")->reason, "seccomp"));

	struct child *child = child_start(NULL, NULL);

	require(strcmp(story_await(story, child->pid, "fork")->mechanism, "sample_diff") == 0);
	child_stop(child);
	/* The thread that listened has ended, and only closing joins it. */
	sampling_release();
}

static void samples_take_over_once_a_seccomp_filter_comes(void **state)
{
	child_run(filter_later, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(each_short_life_has_its_command_and_all_its_cpu_time),
		TEST(events_have_the_identity_user_and_cgroup_of_the_row),
		TEST(a_zombie_has_the_cpu_time_of_its_clock),
		TEST(threads_that_end_together_give_one_exit),
		TEST(processes_outside_the_namespace_give_no_events),
		TEST(a_full_ring_is_counted_and_made_good),
		TEST(entries_that_no_reaping_removed_make_room),
		TEST(a_new_scope_replaces_the_old),
		TEST(the_hooks_go_with_the_demand),
		TEST(samples_take_over_once_a_seccomp_filter_comes),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
