/* The kernel answers only outside the sandbox, so these look at their own children alone. */
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/story.h"
#include "sys/clock.h"
#include "util/map.h"

/* A sanitizer's mappings make a fork many times slower. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define BROOD 200
#else
#define BROOD 2000
#endif

#define EVENTS(...) COLLECTOR("without=all", "demand=life_events", __VA_ARGS__)
/* The machine's other processes would only make these tests slow. */
#define OWN_TREE test_format("scope.tree=%d", getpid())

static bool has_records(const struct story *story)
{
	return has_name(isotop_snapshot_sources(story->last), "taskstats");
}

static uint64_t dropped(const struct story *story)
{
	return isotop_snapshot_life_events_loss(story->last)->life_events_dropped;
}

/* How the nth of a brood ends: by this signal, or for 0 with its number as the code. */
static int signal_of(int number)
{
	static const int signals[] = { 0, SIGKILL, 0, SIGTERM, 0, SIGUSR1, 0 };

	return signals[number % (int)COUNT_OF(signals)];
}

static void raise_brood(struct child *self)
{
	child_pause(self);
	for (int number = 0; number < self->values[0]; number++) {
		pid_t pid = fork();

		if (pid == 0) {
			child_spin((double)self->values[1] / 1e6);
			kill(getpid(), signal_of(number));
			syscall(SYS_exit_group, number % 256);
		}
		require(pid > 0 && waitpid(pid, NULL, 0) == pid);
	}
}

static struct child *prepare_brood(int count, int microseconds)
{
	struct child *parent = child_start(raise_brood, NULL);

	parent->values[0] = count;
	parent->values[1] = microseconds;
	return parent;
}

static void check_exit(const struct isotop_life_event *event, int number, bool recorded)
{
	assert_string_equal(event->kind, "exit");
	assert_state(event->signal_state, signal_of(number) ? "known" : "none");
	assert_state(event->exit_code_state, signal_of(number) ? "none" : "known");
	assert_int_equal(signal_of(number) ? event->signal : event->exit_code,
			 signal_of(number) ? signal_of(number) : number % 256);
	assert_state(event->cpu_state, recorded ? "known" : "unreadable");
	if (!recorded)
		return;
	assert_between(event->cpu_seconds, 0.001, 0.5);
	assert_between(event->peak_rss_bytes, 4096, 1e10);
	assert_false(event->reading.partial);
}

static size_t brood_events(const struct story *story, pid_t parent)
{
	size_t count = 0;

	for (size_t i = 0; i < story->count; i++)
		count += story->events[i]->ppid == parent;
	return count;
}

static void short_lives_have_one_fork_and_one_exit(void **state)
{
	struct birth {
		int number;
		const struct isotop_life_event *fork;
	};
	struct child *parent = prepare_brood(BROOD, 1000);
	struct story *story = story_begin_listening(EVENTS("life_events.queue=1000000"));
	CLEANUP(map_free) struct map alive = MAP(int32_t, struct birth);
	int forks = 0;

	story->family[0] = parent->pid;
	child_step(parent);
	wait_until(brood_events(story_read(story), parent->pid) >= (size_t)2 * BROOD);
	for (size_t i = 0; i < story->count; i++) {
		const struct isotop_life_event *event = story->events[i];
		const struct birth *birth = map_find(&alive, &event->pid);

		if (!birth) {
			assert_string_equal(event->kind, "fork");
			*(struct birth *)map_insert(&alive, &event->pid) =
				(struct birth){ forks++, event };
			continue;
		}
		check_exit(event, birth->number, has_records(story));
		assert_int_equal(event->start_ticks, birth->fork->start_ticks);
		assert_between(event->time_unix - birth->fork->time_unix, -1, 60);
		map_remove(&alive, &event->pid);
	}
	assert_int_equal(forks, BROOD);
	assert_int_equal(alive.count, 0);
}

static void root_gets_every_mechanism(void **state)
{
	skip_unless_root("taskstats");

	struct story *story = story_begin_listening(EVENTS(OWN_TREE));

	assert_true(has_records(story));
	assert_true(has_name(isotop_snapshot_sources(story->last), "life_events"));
	assert_false(has_name(isotop_snapshot_missing(story->last), "fork_events"));
	assert_false(has_name(isotop_snapshot_missing(story->last), "exit_records"));
	assert_string_equal(status_of(story->last, "life_events")->state, "active");
}

static void exec_twice(struct child *self)
{
	child_pause(self);
	execl("/bin/sh", "sh", "-c", "exec sleep 999", NULL);
}

static void execs_come_between_fork_and_exit(void **state)
{
	struct story *story = story_begin_listening(EVENTS(OWN_TREE));
	double before = clock_unix_seconds();
	struct child *child = child_start(exec_twice, NULL);
	const struct isotop_life_event *fork = story_await(story, child->pid, "fork");

	assert_false(fork->identity_estimated);
	assert_int_equal(fork->start_ticks,
			 process_of(story_read(story)->last, child->pid)->start_ticks);
	assert_string_equal(fork->name, process_of(story->last, getpid())->name);
	assert_between(fork->time_unix, before - 1, clock_unix_seconds() + 1);
	assert_state(fork->exit_code_state, "none");
	child_resume(child);
	wait_until(strcmp(story_of(story_read(story), child->pid), "fork exec exec") == 0);
	assert_string_equal(story_await(story, child->pid, "exec")->name, "sleep");
	child_stop(child);
	assert_string_equal(story_await(story, child->pid, "exit")->name, "sleep");
	assert_string_equal(story_of(story, child->pid), "fork exec exec exit");
}

/* Too large for a stack inherited through fork, whose reuse the thread sanitizer cannot follow. */
static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 20);
	require(pthread_create(&thread, &attributes, run, argument) == 0);
	pthread_attr_destroy(&attributes);
	return thread;
}

static void *spin_briefly(void *unused)
{
	child_spin(0.02);
	return NULL;
}

static void *outlive_main(void *self)
{
	child_pause(self);
	for (int i = 0; i < 5; i++)
		pthread_join(start_thread(spin_briefly, NULL), NULL);
	child_pause(self);
	syscall(SYS_exit_group, 42);
	return NULL;
}

static void end_main_first(struct child *self)
{
	start_thread(outlive_main, self);
	syscall(SYS_exit, 0);
}

/* Return once all that happened before the call has been read. */
static void catch_up(struct story *story)
{
	struct child *marker = child_start(NULL, NULL);

	child_stop(marker);
	story_await(story, marker->pid, "exit");
}

static void a_process_ends_with_its_last_thread(void **state)
{
	struct child *old = child_start(end_main_first, NULL);
	struct story *story = story_begin_listening(EVENTS(OWN_TREE));
	struct child *young = child_start(end_main_first, NULL);

	child_step(old);
	child_step(young);
	catch_up(story);
	assert_string_equal(story_of(story, old->pid), "");
	assert_string_equal(story_of(story, young->pid), "fork");
	child_resume(old);
	child_resume(young);

	const struct isotop_life_event *old_exit = story_await(story, old->pid, "exit");
	const struct isotop_life_event *young_exit = story_await(story, young->pid, "exit");

	assert_int_equal(old_exit->exit_code, 42);
	assert_int_equal(young_exit->exit_code, 42);
	if (has_records(story)) {
		assert_between(young_exit->cpu_seconds, 0.1, 5);
		assert_false(young_exit->reading.partial);
		assert_true(old_exit->reading.partial);
	}
}

static void *exec_from_thread(void *unused)
{
	execl("/bin/sh", "sh", "-c", "exit 7", NULL);
	return NULL;
}

static void let_a_thread_exec(struct child *self)
{
	child_pause(self);
	start_thread(exec_from_thread, NULL);
}

static void an_exec_by_another_thread_is_no_exit(void **state)
{
	struct story *story = story_begin_listening(EVENTS(OWN_TREE));
	struct child *child = child_start(let_a_thread_exec, NULL);

	child_resume(child);
	assert_int_equal(story_await(story, child->pid, "exit")->exit_code, 7);
	catch_up(story);
	assert_string_equal(story_of(story, child->pid), "fork exec exit");
}

static void read_for(struct story *story, int64_t duration_ns)
{
	int64_t until_ns = isotop_now_ns() + duration_ns;

	wait_until(isotop_snapshot_time_ns(story_read(story)->last) > until_ns);
}

static void a_zombie_exits_once(void **state)
{
	struct story *story = story_begin_listening(EVENTS(OWN_TREE));
	struct child *child = child_start(NULL, NULL);

	kill(child->pid, SIGTERM);
	assert_int_equal(story_await(story, child->pid, "exit")->signal, SIGTERM);
	/* Long enough for the backstop to see it, and then to miss it. */
	read_for(story, 300 * NS_PER_MS);
	assert_string_equal(process_of(story->last, child->pid)->state, "Z");
	child_stop(child);
	read_for(story, 1300 * NS_PER_MS);
	assert_string_equal(story_of(story, child->pid), "fork exit");
}

static void write_a_megabyte(struct child *self)
{
	static const char block[1 << 20];
	int fd = open(self->argument, O_WRONLY | O_CREAT, 0600);

	require(write(fd, block, sizeof(block)) == sizeof(block));
}

static void an_exit_has_the_storage_io(void **state)
{
	skip_unless_root("taskstats");

	struct story *story = story_begin_listening(EVENTS(OWN_TREE));
	struct child *child = child_start(write_a_megabyte, (void *)scratch_path("file"));
	uint64_t written = process_of(story_read(story)->last, child->pid)->write_bytes;

	child_stop(child);
	assert_int_equal(story_await(story, child->pid, "exit")->write_bytes, written);
}

static void a_scope_leaves_out_other_families(void **state)
{
	struct child *stranger = prepare_brood(3, 0);
	struct child *member = prepare_brood(3, 0);
	struct story *story =
		story_begin_listening(EVENTS(test_format("scope.pids=%d", member->pid)));

	story->family[1] = stranger->pid;
	story->family[2] = member->pid;
	child_step(stranger);
	child_stop(stranger);
	child_step(member);
	child_stop(member);
	story_await(story, member->pid, "exit");
	wait_until(brood_events(story_read(story), member->pid) == 6);
	assert_int_equal(story->count, 7);
}

static void a_storm_without_samples_overflows_the_queue(void **state)
{
	struct child *parent = prepare_brood(200, 0);
	struct story *story = story_begin_listening(
		EVENTS("life_events.queue=64", test_format("scope.pids=%d", parent->pid)));

	story->family[0] = parent->pid;
	child_step(parent);
	assert_in_range(story_read(story)->count, 0, 64);
	wait_until(story_read(story)->count + dropped(story) >= 400);
	assert_int_equal(story->count + dropped(story), 400);
	assert_true(dropped(story) > 0);
}

/* The test stops this process, thread and all, while its children come and go. */
static void listen_through_a_stop(struct child *self)
{
	struct story *story = story_begin_listening(EVENTS("life_events.buffer_bytes=16384"));
	pid_t *pids = &story->family[1];

	story->family[0] = getppid();
	child_pause(self);
	pids[0] = (pid_t)self->values[0];
	pids[1] = (pid_t)self->values[1];
	wait_until(dropped(story_read(story)) >= 100);

	const struct isotop_life_event *exit = story_await(story, pids[0], "exit");

	require(strcmp(exit->mechanism, "sample_diff") == 0);
	require(exit->signal_state == ISOTOP_STATE_UNREADABLE);
	require(strcmp(story_await(story, pids[1], "fork")->mechanism, "sample_diff") == 0);
	child_pause(self);
	story_await(story, pids[1], "exit");
	require(strcmp(story_of(story, pids[0]), "exit") == 0);
	require(strcmp(story_of(story, pids[1]), "fork exit") == 0);
}

static void the_kernels_losses_are_counted_and_made_good(void **state)
{
	collector_close(story_begin_listening(EVENTS(OWN_TREE))->collector);

	struct child *parent = prepare_brood(200, 0);
	struct child *ends = child_start(NULL, NULL);
	struct child *listener = child_start(listen_through_a_stop, NULL);

	child_freeze(listener);
	child_step(parent);
	child_stop(ends);

	struct child *starts = child_start(NULL, NULL);

	listener->values[0] = ends->pid;
	listener->values[1] = starts->pid;
	child_step(listener);
	child_stop(starts);
	child_step(listener);
}

/* Have this process refused the socket that taskstats needs, and no other. */
static void forgo_taskstats(void)
{
	size_t low_word = BYTE_ORDER == BIG_ENDIAN ? sizeof(uint32_t) : 0;
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 (uint32_t)(offsetof(struct seccomp_data, args[2]) + low_word)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NETLINK_GENERIC, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(steps), steps };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void listen_to_the_dead(struct child *self)
{
	struct story *story = story_begin_listening(EVENTS("period_ms=3600000"));

	story->family[0] = getppid();
	child_pause(self);

	pid_t pid = (pid_t)self->values[0];
	const struct isotop_life_event *exit = story_await(story, pid, "exit");

	require(strcmp(story_of(story, pid), "fork exec exit") == 0);
	require(exit->identity_estimated && exit->exit_code == 1);
	assert_between(exit->start_ticks, (double)self->values[1], (double)self->values[2] + 1);

	const struct isotop_life_event *exec = story_await(story, pid, "exec");

	require(has_records(story) ? strcmp(exec->name, "false") == 0 :
				     exec->name_state == ISOTOP_STATE_UNREADABLE);
}

static void run_a_program_behind_its_back(child_body listen)
{
	collector_close(story_begin_listening(EVENTS(OWN_TREE))->collector);

	struct child *listener = child_start(listen, NULL);

	child_freeze(listener);
	listener->values[1] = (int64_t)clock_boot_ticks(isotop_now_ns());

	pid_t pid = fork();

	if (pid == 0)
		execl("/bin/false", "false", NULL);
	require(pid > 0 && waitpid(pid, NULL, 0) == pid);
	listener->values[0] = pid;
	listener->values[2] = (int64_t)clock_boot_ticks(isotop_now_ns());
	child_step(listener);
}

static void the_identity_of_the_long_gone_is_estimated(void **state)
{
	run_a_program_behind_its_back(listen_to_the_dead);
}

static void watch_one_child(struct story *story)
{
	struct child *child = child_start(NULL, NULL);
	const struct isotop_life_event *fork = story_await(story, child->pid, "fork");

	require(!fork->identity_estimated);
	require(fork->start_ticks == process_of(story_read(story)->last, child->pid)->start_ticks);
	assert_between(fork->time_unix - clock_unix_seconds(), -60, 1);
	child_stop(child);

	const struct isotop_life_event *exit = story_await(story, child->pid, "exit");
	bool noticed = has_name(isotop_snapshot_sources(story->last), "proc_connector");

	require(has_name(isotop_snapshot_missing(story->last), "fork_events") == !noticed);
	require(has_name(isotop_snapshot_sources(story->last), exit->mechanism));
	require(exit->signal == (noticed ? SIGKILL : INT32_MIN));
	require((exit->cpu_state == ISOTOP_STATE_KNOWN) == has_records(story));
}

static void watch_as_a_user(struct child *self)
{
	if (geteuid() == 0)
		child_become(65534);

	struct story *story = story_begin(EVENTS(OWN_TREE));

	require(has_name(isotop_snapshot_missing(story->last), "exit_records"));
	assert_contains(status_of(story->last, "life_events")->reason, "no ");
	watch_one_child(story);
	collector_close(story->collector);
}

static void an_ordinary_user_is_told_what_delivers(void **state)
{
	child_run(watch_as_a_user, NULL);
}

static void listen_without_taskstats(struct child *self)
{
	forgo_taskstats();

	struct story *story = story_begin_listening(EVENTS(OWN_TREE));

	require(!has_records(story));
	require(has_name(isotop_snapshot_missing(story->last), "exit_records"));
	assert_contains(status_of(story->last, "life_events")->reason, "no taskstats");
	watch_one_child(story);
	collector_close(story->collector);
	listen_to_the_dead(self);
}

static void the_connector_delivers_without_taskstats(void **state)
{
	run_a_program_behind_its_back(listen_without_taskstats);
}

static void watch_with_a_connector(struct child *self)
{
	watch_one_child(story_begin_listening(EVENTS(OWN_TREE)));
}

static void shift_the_clocks(struct child *self)
{
	require(unshare(CLONE_NEWTIME) == 0);

	int fd = open("/proc/self/timens_offsets", O_WRONLY);

	require(dprintf(fd, "monotonic 5000 0\nboottime 90000 0\n") > 0);
	child_run(watch_with_a_connector, NULL);
}

static void identities_follow_a_time_namespace(void **state)
{
	skip_unless_root("a time namespace beside the first user namespace");
	child_run(shift_the_clocks, NULL);
}

static void watch_without_a_connector(struct child *self)
{
	struct story *story = story_begin(EVENTS(OWN_TREE));

	require(has_name(isotop_snapshot_missing(story->last), "fork_events"));
	assert_contains(status_of(story->last, "life_events")->reason, "first pid, user and");
	watch_one_child(story);
	collector_close(story->collector);
}

static void watch_from_a_new_proc(struct child *self)
{
	require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	require(mount("proc", "/proc", "proc", 0, NULL) == 0);
	watch_without_a_connector(self);
}

static void enter_namespaces(struct child *self)
{
	int flags = *(int *)self->argument;

	require(unshare(flags) == 0);
	child_run(flags & CLONE_NEWPID ? watch_from_a_new_proc : watch_without_a_connector, NULL);
}

static void just_listen(struct child *self)
{
	story_begin_listening(EVENTS(OWN_TREE));
}

/* Beside another listener, the kernel sends events even to a socket whose request it ignored. */
static void a_deaf_subscription_is_found_out(void **state)
{
	skip_unless_root("namespaces beside the first user namespace");
	child_start(just_listen, NULL);
	child_run(enter_namespaces, &(int){ CLONE_NEWNET });
	child_run(enter_namespaces, &(int){ CLONE_NEWPID | CLONE_NEWNS });
}

static void the_thread_comes_and_goes_with_the_demand(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all", OWN_TREE);

	refreshed(collector);

	size_t descriptors = own_descriptors();

	for (int round = 0; round < 2; round++) {
		assert_int_equal(own_threads("isotop-events"), 0);
		assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_LIFE_EVENTS));
		watch_one_child(story_begin_listening(collector));
		assert_int_equal(own_threads("isotop-events"), 1);
		assert_ok(isotop_collector_set_demand(collector, 0));

		struct isotop_snapshot *snapshot = sample(collector);

		assert_null(*isotop_snapshot_sources(snapshot));
		assert_state(isotop_snapshot_life_events_loss(snapshot)->reading.state, "off");
		wait_until(own_threads("isotop-events") == 0 && own_descriptors() <= descriptors);
	}
}

static void free_inherited(struct child *self)
{
	require(isotop_collector_free(self->argument) == 0);
}

static void a_forked_child_leaves_the_subscription_alone(void **state)
{
	struct story *story = story_begin_listening(EVENTS(OWN_TREE));

	child_run(free_inherited, story->collector);
	watch_one_child(story);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(short_lives_have_one_fork_and_one_exit),
		TEST(root_gets_every_mechanism),
		TEST(execs_come_between_fork_and_exit),
		TEST(a_process_ends_with_its_last_thread),
		TEST(an_exec_by_another_thread_is_no_exit),
		TEST(a_zombie_exits_once),
		TEST(an_exit_has_the_storage_io),
		TEST(a_scope_leaves_out_other_families),
		TEST(a_storm_without_samples_overflows_the_queue),
		TEST(the_kernels_losses_are_counted_and_made_good),
		TEST(the_identity_of_the_long_gone_is_estimated),
		TEST(an_ordinary_user_is_told_what_delivers),
		TEST(the_connector_delivers_without_taskstats),
		TEST(identities_follow_a_time_namespace),
		TEST(a_deaf_subscription_is_found_out),
		TEST(the_thread_comes_and_goes_with_the_demand),
		TEST(a_forked_child_leaves_the_subscription_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
