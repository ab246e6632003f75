#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "os/file.h"
#include "support/main_thread.h"
#include "support/opens.h"
#include "support/probe.h"
#include "support/written_proc.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct isotop_command *command_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_command(snapshot, index_of(snapshot, pid));
}

static void assert_arguments(const struct isotop_snapshot *snapshot, pid_t pid,
			     const char *const *expected)
{
	size_t process = index_of(snapshot, pid);
	size_t count = 0;

	for (; expected[count]; count++) {
		const char *argument = isotop_snapshot_command_argument(snapshot, process, count);

		require(argument);
		assert_string_equal(argument, expected[count]);
	}
	assert_null(isotop_snapshot_command_argument(snapshot, process, count));
	assert_int_equal(command_of(snapshot, pid)->argument_count, count);
}

/* The argument is the path of a program, followed by its arguments. */
static void pause_then_exec(struct child *self)
{
	char **words = self->argument;

	child_pause(self);
	execv(words[0], words + 1);
	_exit(1);
}

static bool has_left_this_program(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer line = { 0 };

	require(file_read(AT_FDCWD, test_format("/proc/%d/cmdline", pid), &line) == 0);
	return line.length && !strstr(line.text, "test_commands");
}

static struct child *let_exec(struct child *child)
{
	child_resume(child);
	wait_until(has_left_this_program(child->pid));
	child_await_sleep(child);
	return child;
}

static struct child *run(const char *const *words)
{
	return let_exec(child_start(pause_then_exec, (void *)words));
}

static void mount_over(const char *name, const char *target)
{
	require(getenv("ISOTOP_SANDBOX"));
	require(mount(scratch_path("%s", name), target, NULL, MS_BIND, NULL) == 0);
}

static void use_user_database(const char *name)
{
	scratch_write("nsswitch.conf", "passwd: files\n");
	mount_over("nsswitch.conf", "/etc/nsswitch.conf");
	mount_over(name, "/etc/passwd");
}

static int restore_user_database(void **state)
{
	umount2("/etc/passwd", MNT_DETACH);
	umount2("/etc/nsswitch.conf", MNT_DETACH);
	return test_teardown(state);
}

static void write_process(int pid, const char *name, const char *bytes, size_t length)
{
	written_process(pid, 0);
	scratch_write_bytes(test_format("%d/%s", pid, name), bytes, length);
}

static void command_and_exe_follow_an_exec(void **state)
{
	struct child *child =
		child_start(pause_then_exec, (void *)ARGUMENTS("/bin/sleep", "sleep", "999", "1"));
	struct isotop_collector *collector = COLLECTOR(NULL);
	struct isotop_snapshot *before = refreshed(collector);

	let_exec(child);

	struct isotop_snapshot *after = refreshed(collector);
	CLEANUP(free_pointer) char *program = realpath("/bin/sleep", NULL);

	assert_contains(command_of(before, child->pid)->exe, "test_commands");
	assert_int_equal(process_of(after, child->pid)->start_ticks,
			 process_of(before, child->pid)->start_ticks);
	assert_string_equal(command_of(after, child->pid)->command, "sleep 999 1");
	assert_string_equal(command_of(after, child->pid)->exe, program);
	assert_false(command_of(after, child->pid)->exe_deleted);
	assert_arguments(after, child->pid, ARGUMENTS("sleep", "999", "1"));
	/* It has not run since, so this cycle carries its arguments over. */
	assert_arguments(refreshed(collector), child->pid, ARGUMENTS("sleep", "999", "1"));
}

static void new_and_renamed_processes_need_no_cycle(void **state)
{
	struct isotop_collector *collector = COLLECTOR(NULL);
	struct isotop_snapshot *first = refreshed(collector);
	struct child *child =
		child_start(pause_then_exec, (void *)ARGUMENTS("/bin/sleep", "sleep", "999"));

	wait_until(strstr(command_of(sample(collector), child->pid)->command, "test_commands"));
	let_exec(child);
	wait_until(!strcmp(command_of(sample(collector), child->pid)->command, "sleep 999"));
	assert_int_equal(command_of(sample(collector), getpid())->reading.time_ns,
			 command_of(first, getpid())->reading.time_ns);
}

static void reused_pid_inherits_no_command(void **state)
{
	struct child *old = child_start_as(20000, pause_then_exec,
					   (void *)ARGUMENTS("/bin/sleep", "sleep", "111"));
	struct isotop_collector *collector = COLLECTOR(NULL);

	let_exec(old);
	assert_string_equal(command_of(refreshed(collector), 20000)->command, "sleep 111");
	child_stop(old);
	let_exec(child_start_as(20000, pause_then_exec,
				(void *)ARGUMENTS("/bin/sleep", "sleep", "222")));

	struct isotop_snapshot *snapshot = sample(collector);

	assert_state(command_of(snapshot, 20000)->command_state, "pending");
	for (size_t i = 0; i < isotop_snapshot_argument_count(snapshot); i++)
		assert_int_not_equal(isotop_snapshot_argument(snapshot, i)->pid, 20000);
	assert_string_equal(command_of(refreshed(collector), 20000)->command, "sleep 222");
}

static void process_outlives_its_main_thread(void **state)
{
	struct child *child = child_without_main_thread();
	struct isotop_collector *collector = COLLECTOR(NULL);

	for (int cycle = 0; cycle < 2; cycle++) {
		struct isotop_snapshot *snapshot = refreshed(collector);
		const struct isotop_command *own = command_of(snapshot, getpid());

		assert_contains(command_of(snapshot, child->pid)->command, "test_commands");
		assert_string_equal(command_of(snapshot, child->pid)->exe, own->exe);
		assert_string_equal(command_of(snapshot, child->pid)->cgroup, own->cgroup);
	}
}

static void zombie_has_no_command_and_is_not_pending(void **state)
{
	struct child *child = child_zombie();
	const struct isotop_command *part = command_of(settled(COLLECTOR(NULL)), child->pid);

	assert_state(part->command_state, "none");
	assert_state(part->exe_state, "none");
	assert_string_equal(part->user, "root");
}

static void empty_arguments_are_kept(void **state)
{
	require(mkfifo(scratch_path("fifo"), 0644) == 0);

	const char *const *words = ARGUMENTS("/bin/sh", "sh", "-c", ": <$0", scratch_path("fifo"),
					     "", "a \"b\"\n\xff", "");
	struct child *child = run(words);
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(NULL));

	assert_arguments(snapshot, child->pid, words + 1);
	assert_string_equal(command_of(snapshot, child->pid)->command,
			    test_format("sh -c : <$0 %s  a \"b\"\n\xff ", scratch_path("fifo")));
}

#define WRITE_LINE(pid, bytes) write_process(pid, "cmdline", bytes, sizeof(bytes) - 1)

static void odd_command_lines_lose_nothing_and_gain_nothing(void **state)
{
	WRITE_LINE(1, "no\0final nul");
	WRITE_LINE(2, "worker\0\0\0\0");
	WRITE_LINE(3, "db: idle\0\0");
	WRITE_LINE(4, "client\0-p\0\0\0\0\0\0\0\0\0");
	WRITE_LINE(5, "echo\0\0");
	WRITE_LINE(6, "\0");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=commands"));

	assert_arguments(snapshot, 1, ARGUMENTS("no", "final nul"));
	assert_arguments(snapshot, 2, ARGUMENTS("worker"));
	assert_arguments(snapshot, 3, ARGUMENTS("db: idle"));
	assert_arguments(snapshot, 4, ARGUMENTS("client", "-p"));
	assert_arguments(snapshot, 5, ARGUMENTS("echo", ""));
	assert_arguments(snapshot, 6, ARGUMENTS(""));
	assert_string_equal(command_of(snapshot, 2)->command, "worker");
	assert_state(command_of(snapshot, 1)->user_state, "unsupported");
}

static void long_command_is_cut_and_marked(void **state)
{
	/* With "sleep" and two NULs, the first fills 32 KiB exactly. */
	struct child *fits = run(ARGUMENTS("/bin/sleep", "sleep", test_format("%032761d", 999)));
	struct child *over = run(ARGUMENTS("/bin/sleep", "sleep", test_format("%040000d", 999)));
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(NULL));

	assert_int_equal(strlen(command_of(snapshot, fits->pid)->command), 32767);
	assert_false(command_of(snapshot, fits->pid)->command_truncated);
	assert_int_equal(strlen(command_of(snapshot, over->pid)->command), 32768);
	assert_true(command_of(snapshot, over->pid)->command_truncated);
	assert_true(command_of(snapshot, over->pid)->reading.partial);
	assert_arguments(refreshed(COLLECTOR("commands.max_bytes=8")), over->pid,
			 ARGUMENTS("sleep", "00"));
}

static const char *copy_of_sleep(const char *name)
{
	CLEANUP(buffer_free) struct buffer program = { 0 };

	require(file_read(AT_FDCWD, "/bin/sleep", &program) == 0);
	scratch_write_bytes(name, program.text, program.length);
	require(chmod(scratch_path("%s", name), 0755) == 0);
	return scratch_path("%s", name);
}

static void deleted_exe_is_not_judged_by_its_name(void **state)
{
	const char *doomed = copy_of_sleep("doomed");
	const char *posing = copy_of_sleep("doomed (deleted)");
	struct child *victim = run(ARGUMENTS(doomed, "sleep", "999"));
	struct child *poser = run(ARGUMENTS(posing, "sleep", "999"));
	struct isotop_collector *collector = COLLECTOR(NULL);

	assert_false(command_of(refreshed(collector), victim->pid)->exe_deleted);
	assert_ok(unlink(doomed));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(command_of(snapshot, victim->pid)->exe_deleted, 1);
	assert_string_equal(command_of(snapshot, victim->pid)->exe, doomed);
	assert_int_equal(command_of(snapshot, poser->pid)->exe_deleted, 0);
	assert_string_equal(command_of(snapshot, poser->pid)->exe, posing);
}

static const char *program_of(const char *const *words)
{
	pid_t pid = run(words)->pid;

	return command_of(refreshed(COLLECTOR(NULL)), pid)->program;
}

static void take_odd_name(struct child *self)
{
	require(prctl(PR_SET_NAME, "a\\b\nc") == 0);
}

static void deleted_exe_shows_for_all_who_share_it_and_for_no_other(void **state)
{
	const char *shared = copy_of_sleep("shared");
	struct isotop_collector *collector = COLLECTOR("frame_path=cpuclock");
	struct child *children[4];

	assert_ok(link(shared, scratch_path("linked")));
	for (size_t i = 0; i < COUNT_OF(children); i++)
		children[i] =
			run(ARGUMENTS(i % 2 ? shared : scratch_path("linked"), "sleep", "999"));
	refreshed(collector);
	refreshed(collector);
	assert_ok(unlink(shared));

	struct isotop_snapshot *snapshot = refreshed(collector);

	for (size_t i = 0; i < COUNT_OF(children); i++)
		assert_int_equal(command_of(snapshot, children[i]->pid)->exe_deleted, i % 2);
}

static void skipped_columns_are_off_and_their_files_unread(void **state)
{
	struct child *child = run(ARGUMENTS("/bin/sleep", "sleep", "999"));

	opens_watch("cgroup");

	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=commands", "skip=Cgroup,exe");

	refreshed(collector);

	const struct isotop_command *part = command_of(refreshed(collector), child->pid);

	assert_string_equal(part->command, "sleep 999");
	assert_string_equal(part->program, "sleep");
	assert_state(part->exe_state, "off");
	assert_state(part->cgroup_state, "off");
	assert_state(part->container_state, "off");
	assert_int_equal(opens_seen(), 0);
}

static void program_is_the_name_without_its_cut(void **state)
{
	const char *binary = copy_of_sleep("telemetry-collector-eu");
	const char *link = scratch_path("telemetry-collector-us");
	const char *script = scratch_path("nightly report of sales.sh");
	const char *fifo = scratch_path("fifo");

	scratch_write("nightly report of sales.sh", "#!/bin/sh -e\n: <$1\n");
	require(symlink(binary, link) == 0 && chmod(script, 0755) == 0 && mkfifo(fifo, 0644) == 0);
	assert_string_equal(program_of(ARGUMENTS("/bin/sleep", "other", "999")), "sleep");
	assert_string_equal(program_of(ARGUMENTS(binary, binary, "999")), "telemetry-collector-eu");
	assert_string_equal(program_of(ARGUMENTS(binary, "idle", "999")), "telemetry-collector-eu");
	assert_string_equal(program_of(ARGUMENTS(link, link, "999")), "telemetry-collector-us");
	assert_string_equal(program_of(ARGUMENTS(script, "x", fifo)), "nightly report of sales.sh");

	pid_t odd = child_start(take_odd_name, NULL)->pid;

	assert_string_equal(command_of(refreshed(COLLECTOR(NULL)), odd)->program, "a\\b\nc");
}

static void program_is_found_in_a_title_and_never_made_up(void **state)
{
	static const struct {
		const char *line, *program; /* With '|' for each NUL. */
	} cases[] = {
		{ "telemetry-collector-eu: worker /a/b|||", "telemetry-collector-eu" },
		{ "/opt/telemetry-collector/telemetry-collector-us --in=/a|",
		  "telemetry-collector-us" },
		{ "-telemetry-collector-sh|", "telemetry-collector-sh" },
		{ "not-telemetry-collector|", "telemetry-colle" },
		{ "sh|/opt/telemetry-collector/run|", "telemetry-colle" },
		{ "interpreter-with-a-very-long-name|/opt/scripts/telemetry-collector-eu|",
		  "telemetry-colle" },
		{ "", "telemetry-colle" },
	};

	for (int i = 0; i < (int)COUNT_OF(cases); i++) {
		char line[80];
		size_t length = strlen(cases[i].line);

		for (size_t j = 0; j < length; j++)
			line[j] = (char)(cases[i].line[j] == '|' ? 0 : cases[i].line[j]);
		write_process(i + 1, "cmdline", line, length);
		scratch_write(test_format("%d/comm", i + 1), "telemetry-colle\n");
	}

	struct isotop_snapshot *snapshot =
		refreshed(WRITTEN_COLLECTOR("demand=commands", "commands.max_bytes=65"));

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(isotop_snapshot_command(snapshot, i)->program,
				    cases[i].program);
}

static int check_arguments_of_pid_3(struct isotop_scan *scan, void *data)
{
	size_t process = isotop_scan_find_process(scan, 3);
	const struct isotop_argument *row =
		isotop_scan_row(scan, ISOTOP_SOURCE_COMMANDS, "arguments", process, 2);

	if (isotop_scan_row(scan, ISOTOP_SOURCE_COMMANDS, "arguments", process, 3))
		return -ERANGE;
	return row && row->position == 2 && strcmp(row->argument, "lo") == 0 ? 0 : -EINVAL;
}

static void rows_of_arguments_serve_snapshots_and_scans(void **state)
{
	static const struct isotop_table no_tables[] = { { 0 } };
	static const struct isotop_source reader = {
		.name = "x_reader",
		.bit = ISOTOP_SOURCE_HOST(0),
		.needs = ISOTOP_SOURCE_COMMANDS,
		.flags = ISOTOP_ON_BY_DEFAULT,
		.tables = no_tables,
		.scan = check_arguments_of_pid_3,
	};
	const char *rows = "";

	WRITE_LINE(1, "a\0b\0");
	WRITE_LINE(2, "");
	WRITE_LINE(3, "c\0\0long\0");
	WRITE_LINE(4, "");

	struct isotop_options *options =
		OPTIONS(test_format("proc_root=%s", scratch_path(".")), "commands.max_bytes=5");

	assert_ok(isotop_options_add_source(options, &reader));

	struct isotop_snapshot *snapshot = refreshed(collector_from(options));
	const struct isotop_argument *row;

	for (size_t i = 0; (row = isotop_snapshot_argument(snapshot, i)); i++)
		rows = test_format("%s%d.%u=%s%s ", rows, row->pid, row->position, row->argument,
				   row->reading.partial ? "..." : "");
	assert_string_equal(rows, "1.0=a 1.1=b 3.0=c 3.1= 3.2=lo... ");
	assert_string_equal(status_of(snapshot, "x_reader")->state, "active");
}

/* A process that has changed its uid is not dumpable, so its proc files belong to root. */
static void change_user_twice(struct child *self)
{
	child_pause(self);
	require(setresuid(0, 4001, 0) == 0);
	child_pause(self);
	require(setresuid(0, 0, 0) == 0 && setresuid(4002, 4002, 4002) == 0);
}

static void user_follows_the_uid_and_failures_are_cached(void **state)
{
	skip_unless_root("changes its uid");
	scratch_write("passwd", "boss:x:0:0::/:\nguest:x:4001:1:%05000d:/:\n", 0);
	use_user_database("passwd");

	struct child *child = child_start(change_user_twice, NULL);
	struct isotop_collector *collector = COLLECTOR(NULL);

	assert_string_equal(command_of(refreshed(collector), child->pid)->user, "boss");
	child_step(child);
	assert_string_equal(command_of(refreshed(collector), child->pid)->user, "guest");
	child_step(child);
	assert_string_equal(command_of(refreshed(collector), child->pid)->user, "4002");
	scratch_write("passwd", "renamed:x:0:0::/:\nlate:x:4002:1::/:\n");
	assert_string_equal(command_of(refreshed(collector), child->pid)->user, "4002");
	assert_string_equal(command_of(refreshed(collector), getpid())->user, "boss");
	assert_string_equal(command_of(refreshed(COLLECTOR(NULL)), child->pid)->user, "late");
}

static void look_at_parent_as_another_user(struct child *self)
{
	child_become(4001);

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(NULL));

	require(strstr(command_of(snapshot, getppid())->command, "test_commands"));
	require(command_of(snapshot, getppid())->exe_state == ISOTOP_STATE_UNREADABLE);
	require(command_of(snapshot, getpid())->exe_state == ISOTOP_STATE_KNOWN);
	require(strstr(status_of(snapshot, "commands")->reason, "CAP_SYS_PTRACE"));
	sampling_release();
}

static void exe_of_another_user_is_unreadable(void **state)
{
	skip_unless_root("changes its uid");
	child_run(look_at_parent_as_another_user, NULL);
}

/* Opening a FIFO waits for a writer. */
static void release_fifo(const char *target)
{
	assert_ok(umount2(target, MNT_DETACH));
	assert_ok(close(open(scratch_path("fifo"), O_WRONLY)));
}

static bool is_unhindered(struct isotop_collector *collector)
{
	return !strstr(status_of(refreshed(collector), "commands")->reason, "stuck");
}

static void stuck_user_database_costs_only_the_names(void **state)
{
	assert_ok(mkfifo(scratch_path("fifo"), 0644));
	use_user_database("fifo");

	struct isotop_collector *collector = COLLECTOR(NULL);
	struct isotop_snapshot *snapshot = settled(collector);

	release_fifo("/etc/passwd");
	assert_contains(command_of(snapshot, getpid())->command, "test_commands");
	assert_state(command_of(snapshot, getpid())->user_state, "unreadable");
	assert_string_equal(status_of(snapshot, "commands")->reason,
			    "the user database is skipped: an earlier read of it is stuck");
	wait_until(is_unhindered(collector));
}

static void stuck_command_line_costs_only_its_process(void **state)
{
	struct child *stuck = child_start(NULL, NULL);
	struct child *next = child_start(NULL, NULL);
	const char *line = test_format("/proc/%d/cmdline", stuck->pid);

	assert_ok(mkfifo(scratch_path("fifo"), 0644));
	mount_over("fifo", line);

	struct isotop_collector *collector = COLLECTOR(NULL);
	struct isotop_snapshot *snapshot = refreshed(collector);

	release_fifo(line);
	assert_state(command_of(snapshot, stuck->pid)->command_state, "unreadable");
	assert_contains(command_of(snapshot, next->pid)->command, "test_commands");
	assert_contains(status_of(snapshot, "commands")->reason, test_format("pid %d", stuck->pid));
	wait_until(is_unhindered(collector));
	assert_contains(command_of(sample(collector), stuck->pid)->command, "test_commands");
}

static void source_that_needs_commands_runs_after_them(void **state)
{
	const char *line = test_format("/proc/%d/cmdline", child_start(NULL, NULL)->pid);
	struct isotop_options *options = OPTIONS(NULL);

	assert_ok(mkfifo(scratch_path("fifo"), 0644));
	mount_over("fifo", line);
	probe_add(options, "probe", ISOTOP_ON_BY_DEFAULT, ISOTOP_SOURCE_COMMANDS);

	struct isotop_collector *collector = collector_from(options);
	struct isotop_snapshot *snapshot = refreshed(collector);

	release_fifo(line);
	wait_until(is_unhindered(collector));
	assert_string_equal(status_of(snapshot, "probe")->state, "active");
}

static void cgroup_of_an_idle_process_returns_after_a_bad_read(void **state)
{
	struct child *child = run(ARGUMENTS("/bin/sleep", "sleep", "999"));
	struct isotop_collector *collector = COLLECTOR("frame_path=cpuclock");
	const char *file = test_format("/proc/%d/cgroup", child->pid);

	assert_state(command_of(refreshed(collector), child->pid)->cgroup_state, "known");
	scratch_write("cgroup", "nonsense\n");
	mount_over("cgroup", file);
	assert_state(command_of(refreshed(collector), child->pid)->cgroup_state, "unreadable");
	assert_ok(umount2(file, MNT_DETACH));
	assert_state(command_of(refreshed(collector), child->pid)->cgroup_state, "known");
}

static void unit_and_container_come_from_the_cgroup(void **state)
{
	static const struct {
		const char *file, *cgroup, *unit, *user_unit, *container;
	} cases[] = {
		{ "0::/\n", "/", "", "", "" },
		{ "0::/system.slice/a:b c.service/sub\n", NULL, "a:b c.service", "", "" },
		{ "0::/system.slice/_cpu.service\n", NULL, "cpu.service", "", "" },
		{ "0::/../../system.slice/x.socket\n", NULL, "x.socket", "", "" },
		{ "0::/user.slice/user-7.slice/user@7.service/app.slice/e.scope\n", NULL,
		  "user@7.service", "e.scope", "" },
		{ "0::/system.slice/docker-" ID ".scope/init.scope\n", NULL, "docker-" ID ".scope",
		  "", ID },
		{ "0::/m.slice/libpod-conmon-" ID ".scope\n", NULL, "libpod-conmon-" ID ".scope",
		  "", "" },
		{ "0::/kubepods/besteffort/pod1/" ID "\n", NULL, "", "", ID },
		{ "0::/k.slice:cri-containerd:" ID "\n", NULL, "", "", ID },
		{ "0::/x/f" ID "\n", NULL, "", "", "" },
		{ "0::/lxc.payload.web/system.slice/x.service\n", NULL, "", "", "web" },
		{ "3:cpu,cpuacct:/docker/" ID
		  "\n2:cpuset:/a/b/c\n1:name=systemd:/d.service\n0::/\n",
		  "/docker/" ID, "d.service", "", ID },
	};

	for (int i = 0; i < (int)COUNT_OF(cases); i++)
		write_process(i + 1, "cgroup", cases[i].file, strlen(cases[i].file));
	write_process(99, "cgroup", "nonsense\n", 9);

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=commands"));

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct isotop_command *part = isotop_snapshot_command(snapshot, i);

		if (cases[i].cgroup)
			assert_string_equal(part->cgroup, cases[i].cgroup);
		else
			assert_string_equal(test_format("0::%s\n", part->cgroup), cases[i].file);
		assert_string_equal(part->unit, cases[i].unit);
		assert_string_equal(part->user_unit, cases[i].user_unit);
		assert_string_equal(part->container_id, cases[i].container);
		assert_state(part->container_state, *cases[i].container ? "known" : "none");
	}
	assert_state(command_of(snapshot, 99)->unit_state, "unreadable");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(command_and_exe_follow_an_exec),
		TEST(new_and_renamed_processes_need_no_cycle),
		TEST(reused_pid_inherits_no_command),
		TEST(process_outlives_its_main_thread),
		TEST(zombie_has_no_command_and_is_not_pending),
		TEST(empty_arguments_are_kept),
		TEST(odd_command_lines_lose_nothing_and_gain_nothing),
		TEST(long_command_is_cut_and_marked),
		TEST(deleted_exe_is_not_judged_by_its_name),
		TEST(deleted_exe_shows_for_all_who_share_it_and_for_no_other),
		TEST(skipped_columns_are_off_and_their_files_unread),
		TEST(program_is_the_name_without_its_cut),
		TEST(program_is_found_in_a_title_and_never_made_up),
		TEST(rows_of_arguments_serve_snapshots_and_scans),
		TEST(exe_of_another_user_is_unreadable),
		TEST(stuck_command_line_costs_only_its_process),
		TEST(source_that_needs_commands_runs_after_them),
		TEST(cgroup_of_an_idle_process_returns_after_a_bad_read),
		TEST(unit_and_container_come_from_the_cgroup),
		cmocka_unit_test_teardown(user_follows_the_uid_and_failures_are_cached,
					  restore_user_database),
		cmocka_unit_test_teardown(stuck_user_database_costs_only_the_names,
					  restore_user_database),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
