/* The bpf frame path against the files. The tests in tests/frame run on it too. */
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support/frame_paths.h"
#include "support/opens.h"

#define NOBODY 65534
#define BPF_COLLECTOR(...) COLLECTOR("without=all", "frame_path=bpf", __VA_ARGS__)

/* ThreadSanitizer gives each child a thread of its own, which wakes ten times a second. */
#ifdef __SANITIZE_THREAD__
#define CHILDREN_CAN_BE_STILL false
#else
#define CHILDREN_CAN_BE_STILL true
#endif

static void *work(void *argument)
{
	char bytes[4096];
	int zero = open("/dev/zero", O_RDWR);
	char *memory = mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	memset(memory, 1, 1 << 20);
	for (int i = 0; i < 100; i++)
		require(read(zero, bytes, sizeof(bytes)) > 0 && write(zero, bytes, 100) > 0);
	close(zero);
	return NULL;
}

static _Noreturn void *work_and_stay(void *done)
{
	work(NULL);
	sem_post(done);
	for (;;)
		pause();
}

static void use_threads(struct child *self)
{
	pthread_t thread;
	sem_t done;

	sem_init(&done, 0, 0);
	for (int i = 0; i < 3; i++) {
		require(pthread_create(&thread, NULL, work, NULL) == 0);
		pthread_join(thread, NULL);
		require(pthread_create(&thread, NULL, work_and_stay, &done) == 0);
		sem_wait(&done);
	}
}

/* Its threads get lower ids than its own, and so do the processes after it. */
static void use_threads_with_low_ids(struct child *self)
{
	require(dprintf(open("/proc/sys/kernel/ns_last_pid", O_WRONLY), "1000") > 0);
	use_threads(self);
}

static void reap_a_worker(struct child *self)
{
	pid_t pid = fork();

	if (pid == 0) {
		work(NULL);
		child_spin(0.05);
		_exit(0);
	}
	require(waitpid(pid, NULL, 0) == pid);
}

static void leave_a_zombie(struct child *self)
{
	siginfo_t ended;
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	require(waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOWAIT) == 0);
}

static void take_a_terminal(struct child *self)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	require(master >= 0 && unlockpt(master) == 0 && setsid() > 0);
	require(ioctl(open(ptsname(master), O_RDWR), TIOCSCTTY, 0) == 0);
}

static void change_much(struct child *self)
{
	require(prctl(PR_SET_NAME, "a) R 1 (b\n)\xff\xc3 long") == 0 && setpgid(0, 0) == 0);
	require(nice(7) >= 0 &&
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0);
	child_spin(0.05);
	require(seteuid(NOBODY) == 0);
}

static void write_to_storage(struct child *self)
{
	static const char block[65536];
	int fd = open(self->argument, O_WRONLY | O_CREAT, 0600);

	require(write(fd, block, sizeof(block)) > 0 && fsync(fd) == 0);
}

static void start_a_namespace(struct child *self)
{
	require(unshare(CLONE_NEWPID) == 0);
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
}

static bool cells_agree(const struct isotop_column *column, union isotop_value files,
			union isotop_value bpf)
{
	if (column->type == ISOTOP_TYPE_STRING)
		return strcmp(files.text, bpf.text) == 0;
	if (strcmp(column->name, "cpu_seconds") == 0)
		return bpf.real >= files.real && bpf.real - files.real <= 0.02;
	return files.natural == bpf.natural;
}

static void compare_process(const struct isotop_snapshot *files, const struct isotop_snapshot *bpf,
			    int32_t pid)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(files), "processes");
	const struct isotop_column *column;

	for (size_t i = 0; (column = isotop_table_column(table, i)); i++) {
		union isotop_value a;
		union isotop_value b;

		if (isotop_snapshot_value(files, column, index_of(files, pid), &a) !=
			    isotop_snapshot_value(bpf, column, index_of(bpf, pid), &b) ||
		    !cells_agree(column, a, b))
			fail_msg("pid %d: %s is %#jx in the files and %#jx in BPF", pid,
				 column->name, (uintmax_t)a.natural, (uintmax_t)b.natural);
	}
}

static bool others_are_still(const struct isotop_snapshot *snapshot)
{
	for (size_t i = 0; i < isotop_snapshot_process_count(snapshot); i++) {
		const struct isotop_process *process = isotop_snapshot_process(snapshot, i);

		if (process->pid != getpid() &&
		    (process->cpu_percent != 0 || strchr("RD", *process->state)))
			return false;
	}
	return true;
}

/* Otherwise the files might be compared with themselves. */
static int refuse_files_of_processes(const char *path)
{
	return strtol(path, NULL, 10) > 0 ? EIO : 0;
}

static void every_column_agrees_with_the_files_on_a_varied_crowd(void **state)
{
	const child_body bodies[] = {
		NULL,	     use_threads,      reap_a_worker,	 leave_a_zombie, take_a_terminal,
		change_much, write_to_storage, start_a_namespace
	};
	struct isotop_collector *watcher = COLLECTOR("without=all", "frame_path=cpuclock");
	struct child *stopped = child_start(NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(bodies); i++)
		child_start(bodies[i], (void *)scratch_path("written"));
	child_start_as(5000, use_threads_with_low_ids, NULL);
	assert_ok(kill(stopped->pid, SIGSTOP));
	assert_int_equal(waitpid(stopped->pid, NULL, WUNTRACED), stopped->pid);
	wait_until(others_are_still(settled(watcher)));

	opens_hook(refuse_files_of_processes);

	struct isotop_snapshot *bpf = settled(BPF_COLLECTOR(NULL));

	opens_hook(NULL);

	struct isotop_snapshot *files = settled(COLLECTOR("without=all", "frame_path=procfs"));

	assert_string_equal(isotop_snapshot_sampler(bpf)->frame_path, "bpf");
	assert_true(isotop_snapshot_process_count(bpf) >= COUNT_OF(bodies) + 5);
	assert_int_equal(isotop_snapshot_process_count(bpf), isotop_snapshot_process_count(files));
	assert_in_range(process_of(bpf, 5000)->syscall_read_bytes, 6 * 409600, 7 * 409600);
	for (size_t i = 0; i < isotop_snapshot_process_count(files); i++) {
		int32_t pid = isotop_snapshot_process(files, i)->pid;

		if (pid != getpid())
			compare_process(files, bpf, pid);
	}
}

static void churn_threads(struct child *self)
{
	pthread_t threads[4];

	child_pause(self);
	for (;;) {
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			require(pthread_create(&threads[i], NULL, work, NULL) == 0);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			pthread_join(threads[i], NULL);
	}
}

static void counters_never_shrink_while_threads_end(void **state)
{
	struct child *child = child_start(churn_threads, NULL);
	struct isotop_collector *collector = BPF_COLLECTOR(NULL);
	struct isotop_process before = *process_of(settled(collector), child->pid);

	child_resume(child);
	while (before.read_calls < 50000) {
		struct isotop_snapshot *snapshot;

		assert_ok(isotop_collector_sample(collector, &snapshot));

		struct isotop_process now = *process_of(snapshot, child->pid);

		isotop_snapshot_unref(snapshot);
		assert_true(now.read_calls >= before.read_calls);
		assert_true(now.cpu_user_seconds >= before.cpu_user_seconds);
		assert_true(now.cpu_system_seconds >= before.cpu_system_seconds);
		before = now;
	}
}

static void idle_process_is_read_again_only_when_it_is_due(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *seldom = BPF_COLLECTOR("max_idle_age_ms=86400000");
	struct isotop_collector *always = BPF_COLLECTOR("max_idle_age_ms=0");

	child_await_sleep(child);
	settled(seldom);

	int before = process_of(settled(always), child->pid)->nice;

	assert_ok(setpriority(PRIO_PROCESS, (id_t)child->pid, before + 1));
	assert_int_equal(process_of(sample(seldom), child->pid)->nice, before);
	assert_int_equal(process_of(sample(always), child->pid)->nice, before + 1);
}

static void *spin_on_request(void *argument)
{
	struct child *self = argument;

	child_pause(self);
	child_spin(0.05);
	child_pause(self);
	return NULL;
}

static void start_a_thread(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, spin_on_request, self) == 0);
	child_rest();
}

static bool is_passed_over(struct isotop_collector *collector, pid_t pid)
{
	int64_t read_ns = process_of(sample(collector), pid)->reading.time_ns;

	return process_of(sample(collector), pid)->reading.time_ns == read_ns;
}

static void idle_process_is_read_again_when_any_thread_runs(void **state)
{
	struct child *child = child_start(start_a_thread, NULL);
	struct isotop_collector *collector = BPF_COLLECTOR("max_idle_age_ms=86400000");

	wait_until(is_passed_over(collector, child->pid));
	child_step(child);
	wait_until(process_of(sample(collector), child->pid)->cpu_seconds >= 0.05);
}

static void fork_without_rest(struct child *self)
{
	child_pause(self);
	for (;;) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
}

/* A batch has room for about a hundred full records. */
static void crowd_of_many_batches_is_listed_whole_while_others_fork(void **state)
{
	struct isotop_collector *collector = BPF_COLLECTOR("max_idle_age_ms=0");
	pid_t pids[250];

	for (size_t i = 0; i < COUNT_OF(pids); i++)
		pids[i] = child_start(NULL, NULL)->pid;
	child_resume(child_start(fork_without_rest, NULL));
	for (int round = 0; round < 20; round++) {
		struct isotop_snapshot *snapshot = sample(collector);

		for (size_t i = 0; i < COUNT_OF(pids); i++)
			assert_int_equal(process_of(snapshot, pids[i])->ppid, getpid());
	}
}

static void auto_takes_bpf_but_not_for_a_few_pids(void **state)
{
	const char *scope = test_format("scope.pids=%d", getpid());
	const struct isotop_sampler *whole = isotop_snapshot_sampler(sample(COLLECTOR(NULL)));
	const struct isotop_sampler *scoped = isotop_snapshot_sampler(sample(COLLECTOR(scope)));
	struct isotop_snapshot *insisting = sample(BPF_COLLECTOR(scope));
	struct isotop_snapshot *tree = sample(COLLECTOR(test_format("scope.tree=%d", getpid())));

	assert_string_equal(isotop_snapshot_sampler(tree)->frame_path, "bpf");
	assert_string_equal(whole->frame_path, "bpf");
	assert_string_equal(whole->frame_path_reason, "");
	assert_string_equal(scoped->frame_path, "cpuclock");
	assert_contains(scoped->frame_path_reason, "scope");
	assert_string_equal(isotop_snapshot_sampler(insisting)->frame_path, "bpf");
	assert_int_equal(isotop_snapshot_process_count(insisting), 1);
}

static void keep_message(void *data, enum isotop_log_level level, const char *message)
{
	snprintf(data, 256, "%s", message);
}

static void expect_fallback(const char *cause)
{
	struct isotop_options *options = OPTIONS("frame_path=bpf");
	struct isotop_collector *collector;
	struct rlimit before;
	struct rlimit after;
	char message[256] = "";
	int errors = memfd_create("stderr", 0);

	require(getrlimit(RLIMIT_MEMLOCK, &before) == 0 && dup2(errors, STDERR_FILENO) >= 0);

	const struct isotop_sampler *sampler =
		isotop_snapshot_sampler(sample(COLLECTOR("without=all")));

	isotop_options_set_log(options, keep_message, message);
	require(isotop_collector_new(options, &collector) == -EPERM && strstr(message, cause));
	require(strcmp(sampler->frame_path, "cpuclock") == 0 &&
		strstr(sampler->frame_path_reason, cause));
	require(getrlimit(RLIMIT_MEMLOCK, &after) == 0 && after.rlim_cur == before.rlim_cur);
	require(lseek(errors, 0, SEEK_END) == 0);
}

static void try_as_nobody(struct child *self)
{
	child_become(NOBODY);
	expect_fallback("needs CAP_BPF and CAP_PERFMON");
}

static void without_privilege_auto_falls_back_in_silence_and_bpf_fails(void **state)
{
	child_run(try_as_nobody, NULL);
}

static void sample_after_dropping_privileges(struct child *self)
{
	struct isotop_collector *collector = BPF_COLLECTOR(NULL);

	child_become(NOBODY);
	require(process_of(sample(collector), getpid())->uid == NOBODY);
}

static void host_may_drop_its_privileges(void **state)
{
	child_run(sample_after_dropping_privileges, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(counters_never_shrink_while_threads_end),
		TEST(auto_takes_bpf_but_not_for_a_few_pids),
		TEST(crowd_of_many_batches_is_listed_whole_while_others_fork),
		TEST(without_privilege_auto_falls_back_in_silence_and_bpf_fails),
		TEST(host_may_drop_its_privileges),
	};
	const struct CMUnitTest tests_of_stillness[] = {
		TEST(every_column_agrees_with_the_files_on_a_varied_crowd),
		TEST(idle_process_is_read_again_only_when_it_is_due),
		TEST(idle_process_is_read_again_when_any_thread_runs),
	};

	sandbox_enter(arguments);
	if (!bpf_is_possible())
		return SKIPPED_STATUS;
	return cmocka_run_group_tests(tests, NULL, NULL) +
	       (CHILDREN_CAN_BE_STILL ? cmocka_run_group_tests(tests_of_stillness, NULL, NULL) : 0);
}
