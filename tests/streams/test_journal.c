/* Against a real systemd-journald, which has the sandbox's own /run. */
#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "streams/journal_line.h"
#include "support/story.h"
#include "util/buffer.h"

#define JOURNAL(...) COLLECTOR("without=all", "demand=journal", __VA_ARGS__)
#define SOCKET_PATH "/run/systemd/journal/socket"

static struct child *journald;
static int log_fd = -1;

static void run_journald(struct child *self)
{
	require(freopen("/dev/null", "w", stderr));
	child_pause(self);
	execl("/lib/systemd/systemd-journald", "systemd-journald", NULL);
}

static void write_file(const char *path, const char *text)
{
	CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT, 0644);

	require(dprintf(fd, "%s", text) > 0);
}

static void start_journald(void)
{
	struct sockaddr_un address = { AF_UNIX, SOCKET_PATH };

	require(mkdir("/run/systemd", 0755) == 0 && mkdir("/run/log", 0755) == 0);
	require(mkdir("/run/systemd/journald.conf.d", 0755) == 0);
	write_file("/run/systemd/journald.conf.d/zz.conf",
		   "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=no\nRateLimitBurst=0\n"
		   "ForwardToSyslog=no\nForwardToWall=no\n");
	journald = child_start(run_journald, NULL);
	child_resume(journald);
	log_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	require(log_fd >= 0);
	wait_until(connect(log_fd, (struct sockaddr *)&address, sizeof(address)) == 0);
}

static int hide_the_machines_journal(void **state)
{
	require(mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0);
	require(mount("tmpfs", "/var/log", "tmpfs", 0, "mode=755") == 0);
	/* Containers often have an empty one, with which journald does not start. */
	write_file("/run/machine-id", "0123456789abcdef0123456789abcdef\n");
	require(mount("/run/machine-id", "/etc/machine-id", NULL, MS_BIND, NULL) == 0);
	return 0;
}

static int clear_away(void **state)
{
	test_teardown(state);
	close_fd(&log_fd);
	log_fd = -1;
	return umount2("/etc/machine-id", MNT_DETACH) | umount2("/var/log", MNT_DETACH) |
	       umount2("/run", MNT_DETACH);
}

static void send_fields(const char *fields, size_t length)
{
	require(send(log_fd, fields, length, 0) == (ssize_t)length);
}

static void send_message(const char *bytes, size_t length)
{
	CLEANUP(buffer_free) struct buffer fields = { 0 };
	uint64_t size = htole64(length);

	buffer_add(&fields, "SYSLOG_IDENTIFIER=test\nPRIORITY=4\nMESSAGE\n");
	buffer_append(&fields, (const char *)&size, sizeof(size));
	buffer_append(&fields, bytes, length);
	buffer_add(&fields, "\n");
	send_fields(fields.text, fields.length);
}

static void send_numbers(int from, int to)
{
	for (int number = from; number < to; number++) {
		const char *text = test_format("%d", number);

		send_message(text, strlen(text));
	}
}

/* The lines of this process, over many samples. */
struct reader {
	struct isotop_collector *collector;
	struct isotop_snapshot *last;
	size_t count;
	const struct isotop_journal_line *lines[1024];
};

static size_t read_more(struct reader *reader)
{
	const struct isotop_journal_line *line;

	reader->last = sample(reader->collector);
	for (size_t i = 0; (line = isotop_snapshot_journal_line(reader->last, i)); i++) {
		require(reader->count < COUNT_OF(reader->lines));
		if (line->pid == getpid())
			reader->lines[reader->count++] = line;
	}
	return reader->count;
}

static const struct isotop_source_status *await_state(struct reader *reader, const char *state)
{
	wait_until(
		(read_more(reader), strcmp(status_of(reader->last, "journal")->state, state) == 0));
	return status_of(reader->last, "journal");
}

static void expect_numbers(struct reader *reader, int from, int to)
{
	wait_until(read_more(reader) >= (size_t)(to - from));
	assert_int_equal(reader->count, to - from);
	for (int number = from; number < to; number++)
		assert_string_equal(reader->lines[number - from]->message,
				    test_format("%d", number));
	reader->count = 0;
}

/* Return once the lines are in the journal's file. */
static void store_numbers(int from, int to)
{
	struct reader witness = { .collector = JOURNAL("journal.backlog=0") };

	await_state(&witness, "active");
	send_numbers(from, to);
	expect_numbers(&witness, from, to);
	collector_close(witness.collector);
}

static void lines_arrive_in_order_and_once(void **state)
{
	struct reader reader = { .collector = JOURNAL("journal.linger_ms=0") };

	start_journald();
	await_state(&reader, "active");
	send_numbers(0, 300);
	assert_ok(isotop_collector_refresh(reader.collector, PATIENCE_MS));
	send_numbers(300, 600);
	expect_numbers(&reader, 0, 600);
	send_numbers(600, 601);
	expect_numbers(&reader, 600, 601);

	const struct isotop_journal_line *line = reader.lines[0];

	assert_string_equal(line->identifier, "test");
	assert_int_equal(line->priority, 4);
	assert_int_equal(line->start_ticks, process_of(reader.last, getpid())->start_ticks);
	assert_between(isotop_snapshot_time_unix(reader.last) - line->time_unix, -1, 60);
	assert_true(has_name(isotop_snapshot_sources(reader.last), "journal"));
	assert_int_equal(isotop_snapshot_journal_loss(reader.last)->journal_dropped, 0);
}

static void it_starts_200_entries_back(void **state)
{
	start_journald();
	store_numbers(0, 250);

	struct isotop_snapshot *snapshot = settled(JOURNAL("journal.directory=/run/log/journal"));

	assert_int_equal(isotop_snapshot_journal_line_count(snapshot), 200);
	assert_string_equal(isotop_snapshot_journal_line(snapshot, 0)->message, "50");
	assert_state(isotop_snapshot_journal_line(snapshot, 0)->start_state, "none");

	struct reader all = { .collector = JOURNAL("journal.backlog=1000") };

	expect_numbers(&all, 0, 250);
}

static void set_demand(struct reader *reader, uint64_t sources)
{
	assert_ok(isotop_collector_set_demand(reader->collector, sources));
	read_more(reader);
}

static void demand_that_returns_within_the_linger_loses_nothing(void **state)
{
	struct reader reader = { .collector = JOURNAL("journal.backlog=0") };

	start_journald();
	await_state(&reader, "active");
	set_demand(&reader, 0);
	store_numbers(0, 300);
	assert_int_equal(read_more(&reader), 0);
	assert_null(isotop_snapshot_find_source_status(reader.last, "journal"));
	set_demand(&reader, ISOTOP_SOURCE_JOURNAL);
	expect_numbers(&reader, 0, 300);
}

static void after_the_linger_the_follower_is_gone(void **state)
{
	struct reader reader = { .collector = COLLECTOR("without=all", "journal.linger_ms=100") };

	start_journald();
	refreshed(reader.collector);

	size_t descriptors = own_descriptors();

	send_numbers(0, 5);
	set_demand(&reader, ISOTOP_SOURCE_JOURNAL);
	expect_numbers(&reader, 0, 5);
	assert_true(count_threads("isotop-journal") > 0);
	set_demand(&reader, 0);
	wait_until(count_threads("isotop-journal") == 0 && own_descriptors() <= descriptors);

	/* The next one starts with a backlog, but repeats nothing. */
	store_numbers(5, 10);
	set_demand(&reader, ISOTOP_SOURCE_JOURNAL);
	expect_numbers(&reader, 5, 10);
}

static void a_full_queue_loses_the_oldest_and_counts_them(void **state)
{
	start_journald();
	store_numbers(0, 200);

	struct reader reader = { .collector = JOURNAL("journal.queue=50") };

	assert_contains(await_state(&reader, "partial")->reason, "150 lines were lost");
	assert_int_equal(isotop_snapshot_journal_loss(reader.last)->journal_dropped, 150);
	expect_numbers(&reader, 150, 200);
}

static void odd_messages_become_valid_text(void **state)
{
	static const char bare[] = "PRIORITY=high\nOTHER=1\n";
	struct reader reader = { .collector = JOURNAL("journal.linger_ms=0") };
	CLEANUP(buffer_free) struct buffer huge = { 0 };

	for (int i = 0; i < 30000; i++)
		buffer_add(&huge, "€");
	start_journald();
	send_message("a\0b\xff\né\xe2\x82", 9);
	send_message(huge.text, huge.length);
	send_fields(bare, strlen(bare));
	send_message("", 0);
	wait_until(read_more(&reader) == 4);

	assert_string_equal(reader.lines[0]->message, "a\uFFFDb\uFFFD\né\uFFFD\uFFFD");
	assert_false(reader.lines[0]->truncated);
	huge.text[4095] = '\0';
	assert_string_equal(reader.lines[1]->message, huge.text);
	assert_true(reader.lines[1]->truncated);
	assert_state(reader.lines[2]->message_state, "none");
	assert_state(reader.lines[2]->priority_state, "unreadable");
	assert_string_equal(reader.lines[2]->identifier, process_of(reader.last, getpid())->name);
	assert_state(reader.lines[3]->message_state, "known");
}

static size_t count_files(void)
{
	glob_t found = { 0 };

	glob("/run/log/journal/*/*.journal", 0, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

static void following_goes_on_through_rotations(void **state)
{
	struct reader reader = { .collector = JOURNAL("journal.linger_ms=0") };

	start_journald();
	for (int round = 0; round < 3; round++) {
		size_t files = count_files();

		send_numbers(round * 20, round * 20 + 10);
		expect_numbers(&reader, round * 20, round * 20 + 10);
		kill(journald->pid, SIGUSR2);
		send_numbers(round * 20 + 10, round * 20 + 20);
		wait_until(count_files() > GREATEST(files, 1));
		expect_numbers(&reader, round * 20 + 10, round * 20 + 20);
	}
}

static void no_journal_is_missing_until_there_is_one(void **state)
{
	struct reader reader = { .collector = JOURNAL("journal.linger_ms=0") };
	struct reader elsewhere = { .collector = JOURNAL("journal.directory=/run/nowhere") };

	assert_contains(await_state(&elsewhere, "missing")->reason, "files in /run/nowhere");
	assert_contains(await_state(&reader, "missing")->reason, "no journal files");
	assert_true(has_name(isotop_snapshot_missing(reader.last), "journal"));
	assert_state(isotop_snapshot_journal_loss(reader.last)->reading.state, "unsupported");
	start_journald();
	send_numbers(0, 3);
	expect_numbers(&reader, 0, 3);
}

static void what_is_written_between_two_tries_is_not_lost(void **state)
{
	struct reader reader = { .collector = JOURNAL("journal.backlog=2") };

	await_state(&reader, "missing");
	start_journald();
	send_numbers(0, 50);
	expect_numbers(&reader, 0, 50);
}

static void read_as_a_user(struct child *self)
{
	child_become(65534);
	assert_contains(status_of(settled(JOURNAL("journal.backlog=1")), "journal")->reason,
			"no permission");
	require(has_name(isotop_snapshot_missing(settled(JOURNAL("journal.backlog=1"))),
			 "journal"));
}

static void no_permission_is_the_reason(void **state)
{
	skip_unless_root("to become another user");
	start_journald();
	wait_until(count_files() > 0);
	child_run(read_as_a_user, NULL);
}

static void read_without_the_library(struct child *self)
{
	void *library = dlopen("libsystemd.so.0", RTLD_NOW);
	struct link_map *loaded;

	require(library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0);

	const char *path = test_format("%s", loaded->l_name);

	dlclose(library);
	require(unshare(CLONE_NEWNS) == 0);
	require(mount("/run/machine-id", path, NULL, MS_BIND, NULL) == 0);
	require(!dlopen("libsystemd.so.0", RTLD_NOW));

	struct isotop_snapshot *snapshot = settled(JOURNAL("journal.backlog=1"));

	require(has_name(isotop_snapshot_missing(snapshot), "journal"));
	assert_contains(status_of(snapshot, "journal")->reason, "cannot load libsystemd.so.0");
	sampling_release();
}

static void no_library_is_the_reason(void **state)
{
	child_run(read_without_the_library, NULL);
}

#define JOURNAL_TEST(function) \
	cmocka_unit_test_setup_teardown(function, hide_the_machines_journal, clear_away)

/* As libsystemd answers for a field that is damaged, or packed in a way that it lacks. */
static int damaged_field(void *entry, const char *name, const char **value, size_t *length)
{
	*value = "x";
	*length = 1;
	if (strcmp(name, "_COMM") == 0 || strcmp(name, "_SYSTEMD_UNIT") == 0)
		return 0;
	return strcmp(name, "_PID") == 0 || strcmp(name, "_SYSTEMD_USER_UNIT") == 0 ? -ENOENT :
										      -EBADMSG;
}

static void field_that_cannot_be_read_is_not_absent(void **state)
{
	CLEANUP(free_pointer)
	struct journal_line *line = journal_line_parse(damaged_field, NULL, 1);

	require(line);
	assert_state(line->row.message_state, "unreadable");
	assert_state(line->row.priority_state, "unreadable");
	assert_state(line->row.identifier_state, "unreadable");
	assert_state(line->row.pid_state, "none");
	assert_string_equal(line->row.unit, "x");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		/* First, as libsystemd stays loaded. */
		JOURNAL_TEST(no_library_is_the_reason),
		JOURNAL_TEST(no_permission_is_the_reason),
		JOURNAL_TEST(no_journal_is_missing_until_there_is_one),
		JOURNAL_TEST(what_is_written_between_two_tries_is_not_lost),
		JOURNAL_TEST(lines_arrive_in_order_and_once),
		JOURNAL_TEST(it_starts_200_entries_back),
		JOURNAL_TEST(demand_that_returns_within_the_linger_loses_nothing),
		JOURNAL_TEST(after_the_linger_the_follower_is_gone),
		JOURNAL_TEST(a_full_queue_loses_the_oldest_and_counts_them),
		JOURNAL_TEST(odd_messages_become_valid_text),
		JOURNAL_TEST(following_goes_on_through_rotations),
		TEST(field_that_cannot_be_read_is_not_absent),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
