/* Which mechanism delivers life events without BPF, what it loses, and what is said where it
 * cannot. */
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "listening.h"
#include "os/clock.h"
#include "streams/connector.h"

static void root_gets_every_mechanism(void **state)
{
	skip_unless_root("taskstats");

	struct story *story = story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE));

	assert_true(has_records(story));
	assert_true(has_name(isotop_snapshot_sources(story->last), "life_events"));
	assert_false(has_name(isotop_snapshot_missing(story->last), "fork_events"));
	assert_false(has_name(isotop_snapshot_missing(story->last), "exit_records"));
	assert_string_equal(status_of(story->last, "life_events")->state, "active");
}

/* The test stops this process, thread and all, while its children come and go. */
static void listen_through_a_stop(struct child *self)
{
	struct story *story =
		story_begin_listening(EVENTS(WITHOUT_BPF, "life_events.buffer_bytes=16384"));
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
	collector_close(story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE))->collector);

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
	struct story *story = story_begin_listening(EVENTS(WITHOUT_BPF, "period_ms=3600000"));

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
	collector_close(story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE))->collector);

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

	struct story *story = story_begin(EVENTS(WITHOUT_BPF, OWN_TREE));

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

	struct story *story = story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE));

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
	watch_one_child(story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE)));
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
	struct story *story = story_begin(EVENTS(WITHOUT_BPF, OWN_TREE));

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
	story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE));
}

/* Beside another listener, the kernel sends events even to a socket whose request it ignored. */
static void a_deaf_subscription_is_found_out(void **state)
{
	skip_unless_root("namespaces beside the first user namespace");
	child_start(just_listen, NULL);
	child_run(enter_namespaces, &(int){ CLONE_NEWNET });
	child_run(enter_namespaces, &(int){ CLONE_NEWPID | CLONE_NEWNS });
}

static void an_answer_that_a_full_buffer_lost_is_asked_for_again(void **state)
{
	struct child *parent = prepare_brood(200, 0);
	struct connector connector = { 0 };

	/* While another listens, events come to a socket that has not yet asked for them. */
	story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE));
	assert_ok(connector_open(&connector, 16384));
	child_step(parent);
	assert_ok(connector_subscribe(&connector));
	assert_true(connector.requests > 1);
	connector_close(&connector);
}

static void the_thread_comes_and_goes_with_the_demand(void **state)
{
	struct isotop_collector *collector = COLLECTOR(WITHOUT_BPF, "without=all", OWN_TREE);

	refreshed(collector);

	size_t descriptors = own_descriptors();

	for (int round = 0; round < 2; round++) {
		assert_int_equal(count_threads("isotop-events"), 0);
		assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_LIFE_EVENTS));
		watch_one_child(story_begin_listening(collector));
		assert_int_equal(count_threads("isotop-events"), 1);
		assert_ok(isotop_collector_set_demand(collector, 0));

		struct isotop_snapshot *snapshot = sample(collector);

		assert_null(*isotop_snapshot_sources(snapshot));
		assert_state(isotop_snapshot_life_events_loss(snapshot)->reading.state, "off");
		wait_until(count_threads("isotop-events") == 0 && own_descriptors() <= descriptors);
	}
}

static void free_inherited(struct child *self)
{
	require(isotop_collector_free(self->argument) == 0);
}

static void a_forked_child_leaves_the_subscription_alone(void **state)
{
	struct story *story = story_begin_listening(EVENTS(WITHOUT_BPF, OWN_TREE));

	child_run(free_inherited, story->collector);
	watch_one_child(story);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(root_gets_every_mechanism),
		TEST(the_kernels_losses_are_counted_and_made_good),
		TEST(the_identity_of_the_long_gone_is_estimated),
		TEST(an_ordinary_user_is_told_what_delivers),
		TEST(the_connector_delivers_without_taskstats),
		TEST(identities_follow_a_time_namespace),
		TEST(a_deaf_subscription_is_found_out),
		TEST(an_answer_that_a_full_buffer_lost_is_asked_for_again),
		TEST(the_thread_comes_and_goes_with_the_demand),
		TEST(a_forked_child_leaves_the_subscription_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
