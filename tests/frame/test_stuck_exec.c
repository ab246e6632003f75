/* Processes that are stuck inside exec, where some kernels make readers of `stat` and `io` wait. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/file.h"
#include "support/frame_paths.h"
#include "support/fuse.h"

/* ThreadSanitizer replaces vfork() with fork(). The C library has the real one under this name. */
#ifdef __SANITIZE_THREAD__
pid_t __vfork(void) __attribute__((returns_twice));
#define vfork __vfork
#endif

enum { MAPPING, FILE_FD, READER_TID, MAPPER_TID, VFORKED_PID };

static sem_t may_read;
static sem_t may_map;

static bool file_has(const char *path, const char *part)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	return file_read(AT_FDCWD, path, &text) == 0 && strstr(text.text, part);
}

static bool waits_in(const struct child *child, int which, long call)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *path =
		test_format("/proc/%d/task/%d/syscall", child->pid, (int)child->values[which]);

	return file_read(AT_FDCWD, path, &text) == 0 && strtol(text.text, NULL, 10) == call;
}

/* The exec closes the file, which waits for the daemon. */
static void exec_with_a_file_open(struct child *self)
{
	self->values[FILE_FD] = open(self->argument, O_RDWR | O_CLOEXEC);
	require(self->values[FILE_FD] >= 0);
	child_pause(self);
	execl("/bin/sleep", "sleep", "1000", NULL);
}

static void *read_the_mapping(void *argument)
{
	struct child *self = argument;
	CLEANUP(close_fd) int memory = open("/proc/self/mem", O_RDONLY);
	char byte;

	self->values[READER_TID] = syscall(SYS_gettid);
	sem_post(&self->paused);
	sem_wait(&may_read);
	syscall(SYS_pread64, memory, &byte, 1, self->values[MAPPING]);
	child_rest();
}

static void *map_again(void *argument)
{
	struct child *self = argument;

	self->values[MAPPER_TID] = syscall(SYS_gettid);
	sem_post(&self->paused);
	sem_wait(&may_map);
	require(mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, (int)self->values[FILE_FD],
		     0) != MAP_FAILED);
	child_rest();
}

static void vfork_and_exec(struct child *self)
{
	static char *const arguments[] = { "true", NULL };
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t pid = vfork();

	if (pid == 0) {
		self->values[VFORKED_PID] = syscall(SYS_getpid);
		execv("/bin/true", arguments);
		_exit(1);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	require(waitpid(pid, NULL, 0) == pid);
	self->values[VFORKED_PID] = 0;
}

/* Two threads jam the mmap lock. A vfork child shares that lock, and needs it for its exec. */
static void exec_from_jammed_memory(struct child *self)
{
	int file = open(self->argument, O_RDONLY);
	void *mapping = mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, file, 0);
	pthread_t thread;

	require(mapping != MAP_FAILED && sem_init(&may_read, 0, 0) == 0 &&
		sem_init(&may_map, 0, 0) == 0);
	self->values[MAPPING] = (int64_t)(intptr_t)mapping;
	self->values[FILE_FD] = file;
	/* Once beforehand, as a page fault would need the lock too. */
	vfork_and_exec(self);
	require(pthread_create(&thread, NULL, read_the_mapping, self) == 0);
	require(pthread_create(&thread, NULL, map_again, self) == 0);
	sem_wait(&self->resumed);
	sem_post(&may_read);
	child_pause(self);
	sem_post(&may_map);
	child_pause(self);
	vfork_and_exec(self);
}

static struct child *start_daemon(void)
{
	scratch_write("file", "\n");
	return fuse_cover(scratch_path("file"));
}

/* A sample that waits for the stuck process never returns, and the alarm ends the test. */
static void expect_samples(struct isotop_collector *collector, pid_t bystander)
{
	alarm(PATIENCE_MS / 1000);
	for (int i = 0; i < 3; i++) {
		child_start(NULL, NULL);
		assert_state(process_of(sample(collector), bystander)->io_state, "known");
	}
	alarm(0);
}

static void expect_new_collectors_to_work(void)
{
	pid_t bystander = child_start(NULL, NULL)->pid;

	expect_samples(FRAME_COLLECTOR(NULL), bystander);
	expect_samples(FRAME_COLLECTOR(test_format("scope.tree=%d", bystander)), bystander);
	/* At most one for each collector, however many samples it took. */
	assert_in_range(count_threads("isotop-read"), 0, 3);
}

static void exec_that_cannot_close_a_file_holds_up_no_sample(void **state)
{
	struct child *daemon = start_daemon();
	struct child *victim = child_start(exec_with_a_file_open, daemon->argument);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	const char *descriptor =
		test_format("/proc/%d/fd/%d", victim->pid, (int)victim->values[FILE_FD]);

	settled(collector);
	child_freeze(daemon);
	child_resume(victim);
	/* The descriptor leaves the table just before the wait. */
	wait_until(lstat(descriptor, &(struct stat){ 0 }) < 0);
	expect_samples(collector, getpid());
	assert_true(has_process(sample(collector), victim->pid));
	expect_new_collectors_to_work();

	fuse_release(daemon);
	wait_until(count_threads("isotop-read") == 0);
	wait_until(strcmp(process_of(sample(collector), victim->pid)->name, "sleep") == 0);
	wait_until(process_of(sample(collector), victim->pid)->io_state == ISOTOP_STATE_KNOWN);
}

/* On its way to the lock, exec is in state D for moments too, while it reads the program. */
static bool stays_blocked(pid_t pid)
{
	const char *status = test_format("/proc/%d/status", pid);
	uint64_t before_ns;
	uint64_t after_ns;

	if (!file_has(status, "State:\tD") || clock_process_cpu(pid, &before_ns) < 0)
		return false;
	clock_sleep_until(isotop_now_ns() + NS_PER_SECOND / 2);
	return file_has(status, "State:\tD") && clock_process_cpu(pid, &after_ns) == 0 &&
	       after_ns == before_ns;
}

static void exec_that_waits_for_its_old_memory_holds_up_no_sample(void **state)
{
	struct child *daemon = start_daemon();
	struct child *parent = child_start(exec_from_jammed_memory, daemon->argument);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);

	child_await(parent);
	settled(collector);
	child_freeze(daemon);
	child_step(parent);
	wait_until(waits_in(parent, READER_TID, SYS_pread64));
	child_step(parent);
	wait_until(waits_in(parent, MAPPER_TID, SYS_mmap));
	child_resume(parent);
	wait_until(stays_blocked((pid_t)parent->values[VFORKED_PID]));
	expect_samples(collector, parent->pid);
	expect_new_collectors_to_work();

	fuse_release(daemon);
	child_await(parent);
	wait_until(count_threads("isotop-read") == 0);
}

/* Without a shared memory, which the child could spoil. */
static void wait_as_after_vfork(struct child *self)
{
	child_pause(self);
	if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	child_rest();
}

static bool shows_as_blocked_at_first_sight(pid_t pid)
{
	struct isotop_snapshot *snapshot = sample(FRAME_COLLECTOR(NULL));

	return has_process(snapshot, pid) && *process_of(snapshot, pid)->state == 'D' &&
	       process_of(snapshot, pid)->io_state == ISOTOP_STATE_KNOWN;
}

static void process_that_is_blocked_elsewhere_is_read_in_full(void **state)
{
	struct child *child = child_start(wait_as_after_vfork, NULL);

	child_resume(child);
	wait_until(file_has(test_format("/proc/%d/status", child->pid), "State:\tD"));
	wait_until(shows_as_blocked_at_first_sight(child->pid));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(exec_that_cannot_close_a_file_holds_up_no_sample),
		TEST(exec_that_waits_for_its_old_memory_holds_up_no_sample),
		TEST(process_that_is_blocked_elsewhere_is_read_in_full),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
