/* What the events say about the lives of processes. */
#include <pthread.h>

#include "bpf/programs/hook_records.h"
#include "listening.h"
#include "os/clock.h"
#include "support/own_maps.h"
#include "util/map.h"

/* A sanitizer's mappings make a fork many times slower. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define BROOD 200
#else
#define BROOD 2000
#endif

/* The setting that chooses it. Each test runs with the hooks, where they load, and without. */
static const char *mechanism = "frame_path=auto";

/* Some kernels leave out a few runs of the hook that removes an entry and gives the final usage. */
static bool kernel_withheld_reaping(const struct isotop_life_event *event)
{
	CLEANUP(vector_free) struct vector keys = VECTOR(struct hook_key);
	CLEANUP(vector_free) struct vector exited = VECTOR(struct hook_identity);
	const struct hook_identity process = { event->start_ticks, event->pid };

	if (strcmp(event->mechanism, "bpf") != 0)
		return false;

	const struct feature map = own_map("life_exited");

	assert_ok(feature_map_list(&map, 0, &keys, &exited));
	for (size_t i = 0; i < exited.count; i++) {
		if (memcmp(vector_at(&exited, i), &process, sizeof(process)) == 0)
			return true;
	}
	return false;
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
	if (event->reading.partial && !kernel_withheld_reaping(event))
		fail_msg("the exit of child %d from %s is partial", number, event->mechanism);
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
	struct story *story =
		story_begin_listening(EVENTS(mechanism, OWN_TREE, "life_events.queue=1000000"));
	CLEANUP(map_free) struct map alive = MAP(int32_t, struct birth);
	int forks = 0;
	int partial = 0;

	story->family[0] = parent->pid;
	child_step(parent);
	wait_until(brood_events(story_read(story), parent->pid) >= (size_t)2 * BROOD);
	assert_int_equal(dropped(story), 0);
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
		partial += has_records(story) && event->reading.partial;
		assert_int_equal(event->start_ticks, birth->fork->start_ticks);
		assert_between(event->time_unix - birth->fork->time_unix, -1, 60);
		map_remove(&alive, &event->pid);
	}
	/* A hook of ours that missed its entries would leave them too, but far more of them. */
	assert_in_range(partial, 0, BROOD / 20);
	assert_int_equal(forks, BROOD);
	assert_int_equal(alive.count, 0);
}

static void exec_twice(struct child *self)
{
	child_pause(self);
	execl("/bin/sh", "sh", "-c", "exec sleep 999", NULL);
}

static void execs_come_between_fork_and_exit(void **state)
{
	struct story *story = story_begin_listening(EVENTS(mechanism, OWN_TREE));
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
	struct story *story = story_begin_listening(EVENTS(mechanism, OWN_TREE));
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
		assert_int_equal(old_exit->reading.partial,
				 strcmp(old_exit->mechanism, "bpf") != 0);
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
	struct story *story = story_begin_listening(EVENTS(mechanism, OWN_TREE));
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
	struct story *story = story_begin_listening(EVENTS(mechanism, OWN_TREE));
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

	struct story *story = story_begin_listening(EVENTS(mechanism, OWN_TREE));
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
		story_begin_listening(EVENTS(mechanism, test_format("scope.pids=%d", member->pid)));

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
	struct story *story = story_begin_listening(EVENTS(
		mechanism, "life_events.queue=64", test_format("scope.pids=%d", parent->pid)));

	story->family[0] = parent->pid;
	child_step(parent);
	assert_in_range(story_read(story)->count, 0, 64);
	wait_until(story_read(story)->count + dropped(story) >= 400);
	assert_int_equal(story->count + dropped(story), 400);
	assert_true(dropped(story) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(short_lives_have_one_fork_and_one_exit),
		TEST(execs_come_between_fork_and_exit),
		TEST(a_process_ends_with_its_last_thread),
		TEST(an_exec_by_another_thread_is_no_exit),
		TEST(a_zombie_exits_once),
		TEST(an_exit_has_the_storage_io),
		TEST(a_scope_leaves_out_other_families),
		TEST(a_storm_without_samples_overflows_the_queue),
	};

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	mechanism = WITHOUT_BPF;
	return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
