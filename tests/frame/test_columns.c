/* Columns against ps and the kernel's files, and the option `skip`, on every frame path. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "os/file.h"
#include "support/frame_paths.h"
#include "support/opens.h"
#include "util/text.h"

static long from_ps(pid_t pid, const char *column)
{
	char line[64] = "";
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *ps = popen(test_format("ps -o %s= -p %d", column, pid), "re");

	require(ps && fgets(line, sizeof(line), ps));
	assert_ok(pclose(ps));
	return strtol(line, NULL, 10);
}

static void put_a_job_in_the_foreground(struct child *self)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	require(master >= 0 && unlockpt(master) == 0 && setsid() > 0);

	int terminal = open(ptsname(master), O_RDWR);
	pid_t job = fork();

	if (job == 0)
		child_rest();
	require(setpgid(job, job) == 0 && tcsetpgrp(terminal, job) == 0);
	self->values[0] = job;
}

static void foreground_group_is_that_of_ps(void **state)
{
	struct child *shell = child_start(put_a_job_in_the_foreground, NULL);
	struct isotop_snapshot *snapshot = sample(FRAME_COLLECTOR(NULL));

	assert_int_equal(process_of(snapshot, shell->pid)->foreground_group, shell->values[0]);
	assert_int_equal(from_ps(shell->pid, "tpgid"), shell->values[0]);
	kill((pid_t)shell->values[0], SIGKILL);
}

static void reap_a_worker(struct child *self)
{
	struct rusage used;

	if (fork() == 0) {
		child_spin(0.05);
		_exit(0);
	}
	require(wait(NULL) > 0 && getrusage(RUSAGE_CHILDREN, &used) == 0);
	self->values[0] = used.ru_minflt;
	self->values[1] = used.ru_majflt;
	self->values[2] = used.ru_utime.tv_sec * 1000000 + used.ru_utime.tv_usec;
	self->values[3] = used.ru_stime.tv_sec * 1000000 + used.ru_stime.tv_usec;
}

static void childrens_usage_is_that_of_getrusage(void **state)
{
	struct child *parent = child_start(reap_a_worker, NULL);
	const struct isotop_process *process =
		process_of(sample(FRAME_COLLECTOR(NULL)), parent->pid);

	assert_true(process->children_minor_faults > 0 && process->children_cpu_seconds > 0.02);
	assert_int_equal(process->children_minor_faults, parent->values[0]);
	assert_int_equal(process->children_major_faults, parent->values[1]);
	assert_between((double)parent->values[2] / 1e6 - process->children_user_seconds, -1e-6,
		       0.01);
	assert_between((double)parent->values[3] / 1e6 - process->children_system_seconds, -1e-6,
		       0.01);
}

static void write_and_truncate(struct child *self)
{
	static const char block[1 << 18];
	int fd = open(self->argument, O_WRONLY | O_CREAT, 0600);

	require(write(fd, block, sizeof(block)) == sizeof(block) && ftruncate(fd, 0) == 0);
}

/* On a file system with no storage, both are 0. */
static void cancelled_write_bytes_are_those_of_io(void **state)
{
	struct child *child = child_start(write_and_truncate, (void *)scratch_path("dropped"));
	const struct isotop_process *process =
		process_of(sample(FRAME_COLLECTOR(NULL)), child->pid);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t bytes;

	assert_ok(file_read(AT_FDCWD, test_format("/proc/%d/io", child->pid), &text));
	require(text_field(text.text, "cancelled_write_bytes", &bytes));
	print_message("%ju bytes were cancelled\n", (uintmax_t)bytes);
	assert_int_equal(process->cancelled_write_bytes, bytes);
}

static void skipped_columns_are_off_and_the_others_right(void **state)
{
	struct child *child = child_start(NULL, NULL);

	child_freeze(child);
	opens_watch(test_format("%d/io", child->pid));

	struct isotop_collector *collector = FRAME_COLLECTOR("skip=IO, sizes");
	const struct isotop_process *process = process_of(sample(collector), child->pid);

	assert_true(isotop_snapshot_is_complete(settled(collector)));
	assert_int_equal(opens_seen(), 0);
	assert_state(process->io_state, "off");
	assert_state(process->syscall_io_rate_state, "off");
	assert_state(process->cancelled_write_state, "off");
	assert_state(process->sizes_state, "off");
	assert_int_equal(process->uid, geteuid());
	assert_int_equal(process->rss_bytes, from_ps(child->pid, "rss") * 1024);
}

static void unknown_name_to_skip_is_refused(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);

	assert_int_equal(isotop_options_set(options, "skip", "io,rss"), -EINVAL);
	assert_contains(isotop_options_error(options), "io and sizes");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(foreground_group_is_that_of_ps),
		TEST(childrens_usage_is_that_of_getrusage),
		TEST(cancelled_write_bytes_are_those_of_io),
		TEST(skipped_columns_are_off_and_the_others_right),
		TEST(unknown_name_to_skip_is_refused),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
