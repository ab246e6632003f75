#include <grp.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/file.h"
#include "support/support.h"

static struct child *children;
static bool in_child;

/* The sanitizer reads this at start. Children of a test start threads, which it would forbid. */
const char *__tsan_default_options(void);

const char *__tsan_default_options(void)
{
	return "die_after_fork=0:halt_on_error=1";
}

/* With the default of 256 MB of freed memory mapped, each fork takes a tenth of a second. */
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}

bool child_is_self(void)
{
	return in_child;
}

static void choose_next_pid(pid_t pid)
{
	require(getenv("ISOTOP_SANDBOX"));

	int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);

	require(fd >= 0 && dprintf(fd, "%d", pid - 1) > 0 && close(fd) == 0);
}

static struct child *spawn(pid_t wanted, child_body body, void *argument, bool lingers)
{
	struct child *child = mmap(NULL, sizeof(*child), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(child != MAP_FAILED);
	*child = (struct child){ .argument = argument, .next = children };
	sem_init(&child->paused, 1, 0);
	sem_init(&child->resumed, 1, 0);
	fflush(NULL);
	if (wanted)
		choose_next_pid(wanted);

	pid_t pid = fork();

	require(pid >= 0);
	if (pid > 0) {
		child->pid = pid;
		children = child;
		return child;
	}
	in_child = true;
	children = NULL;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* cmocka would carry on with the next test in this process. */
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	if (body)
		body(child);
	if (!lingers)
		_exit(0);
	sem_post(&child->paused);
	child_rest();
}

void child_rest(void)
{
	for (;;)
		pause();
}

struct child *child_start_as(pid_t pid, child_body body, void *argument)
{
	struct child *child = spawn(pid, body, argument, true);

	/* A thread that started at the same moment can have taken the number. */
	require(!pid || child->pid == pid);
	child_await(child);
	return child;
}

struct child *child_start(child_body body, void *argument)
{
	return child_start_as(0, body, argument);
}

void child_run(child_body body, void *argument)
{
	struct child *child = spawn(0, body, argument, false);
	int status = -1;

	wait_until(waitpid(child->pid, &status, WNOHANG) == child->pid);
	child->reaped = true;
	assert_int_equal(status, 0);
}

void child_pause(struct child *self)
{
	sem_post(&self->paused);
	while (sem_wait(&self->resumed) < 0)
		continue;
}

void child_resume(struct child *child)
{
	sem_post(&child->resumed);
	if (child->frozen)
		kill(child->pid, SIGCONT);
	child->frozen = false;
}

static bool has_exited(const struct child *child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       info.si_pid;
}

void child_await(struct child *child)
{
	int64_t began_ns = isotop_now_ns();

	for (;;) {
		struct timespec until =
			clock_timespec((int64_t)((clock_unix_seconds() + 0.02) * 1e9));

		if (sem_timedwait(&child->paused, &until) == 0)
			return;
		if (has_exited(child) && sem_trywait(&child->paused) == 0)
			return;
		require(!has_exited(child));
		require(isotop_now_ns() - began_ns < PATIENCE_MS * NS_PER_MS);
	}
}

void child_step(struct child *child)
{
	child_resume(child);
	child_await(child);
}

static bool sleeps(pid_t pid, uint64_t *last_cpu_ns)
{
	CLEANUP(buffer_free) struct buffer stat = { 0 };
	CLEANUP(buffer_free) struct buffer call = { 0 };
	uint64_t before_ns = *last_cpu_ns;
	char path[32]; /* Not test_format(), whose text would count as a leak. */

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	require(file_read(AT_FDCWD, path, &stat) == 0);
	if (!strchr("ST", strrchr(stat.text, ')')[2]))
		return false;
	/*
	 * The state changes before the task leaves its CPU. This read, where allowed, waits for it.
	 */
	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	if (file_read(AT_FDCWD, path, &call) == 0 && strstr(call.text, "running"))
		return false;
	require(clock_process_cpu(pid, last_cpu_ns) == 0);
	return *last_cpu_ns == before_ns;
}

void child_await_sleep(const struct child *child)
{
	uint64_t cpu_ns = 0;

	wait_until(sleeps(child->pid, &cpu_ns));
}

void child_freeze(struct child *child)
{
	require(kill(child->pid, SIGSTOP) == 0 &&
		waitpid(child->pid, NULL, WUNTRACED) == child->pid);
	child->frozen = true;
	child_await_sleep(child);
}

void child_stop(struct child *child)
{
	if (child->reaped)
		return;
	/* If the test has reaped it, the pid may be somebody else's by now. */
	if (waitpid(child->pid, NULL, WNOHANG) == 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	child->reaped = true;
}

void children_stop(void)
{
	/* One that has a file of a frozen FUSE daemon open cannot end until the daemon goes on. */
	for (struct child *child = children; child; child = child->next) {
		if (child->frozen && !child->reaped && !has_exited(child))
			child_resume(child);
	}
	while (children) {
		struct child *child = children;

		children = child->next;
		child_stop(child);
		munmap(child, sizeof(*child));
	}
}

void child_become(uid_t uid)
{
	require(setgroups(0, NULL) == 0 && setresgid(uid, uid, uid) == 0);
	require(setresuid(uid, uid, uid) == 0);
	/* Changing the user clears both. */
	require(prctl(PR_SET_DUMPABLE, 1) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
}

void child_become_with(uid_t uid, const char *capabilities)
{
	cap_t kept = cap_from_text(capabilities);

	require(prctl(PR_SET_KEEPCAPS, 1) == 0);
	child_become(uid);
	require(kept && cap_set_proc(kept) == 0);
	cap_free(kept);
}

static double own_cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + seconds_from_ns(used.tv_nsec);
}

void child_spin(double seconds)
{
	double until = own_cpu_seconds() + seconds;

	while (own_cpu_seconds() < until)
		continue;
}
