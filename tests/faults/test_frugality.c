/* What the library allocates for a crowd. */
#include <sys/socket.h>

#include "faults/allocator.h"
#include "os/procfs.h"
#include "support/holding.h"

#define CROWD 200
#define SOCKETS 8
#define FILES 8

static void hold_sockets_and_files(struct child *self)
{
	int ends[2];

	close_everything();
	for (int i = 0; i < SOCKETS; i += 2)
		require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	for (int i = 0; i < FILES; i++)
		open_as(SOCKETS + i, self->argument, O_RDONLY);
}

static void start_crowd(void)
{
	for (int i = 0; i < CROWD; i++)
		child_freeze(child_start(hold_sockets_and_files, (void *)scratch_path("file")));
}

static void sample_allocates_nothing_for_each_process(void **state)
{
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=0");

	start_crowd();
	settled(collector);
	allocator_fail_after(CROWD / 4);
	assert_true(isotop_snapshot_process_count(sample(collector)) > CROWD);
	allocator_fail_after(-1);
	assert_false(allocator_has_failed());
}

static void sleepers_sockets_and_files_are_not_stored_again(void **state)
{
	struct isotop_collector *collector = FRAME_COLLECTOR(
		"demand=sockets,open_files", "descriptors.max_idle_age_ms=86400000");

	start_crowd();

	struct isotop_snapshot *before = settled(collector);
	struct isotop_snapshot *after = refreshed(collector);
	size_t last_file = isotop_snapshot_file_count(before) - 1;
	size_t last_socket = isotop_snapshot_socket_count(before) - 1;

	assert_true(last_file >= CROWD * FILES - 1 && last_socket >= CROWD * SOCKETS - 1);
	assert_ptr_equal(isotop_snapshot_file(after, last_file),
			 isotop_snapshot_file(before, last_file));
	assert_ptr_equal(isotop_snapshot_socket(after, last_socket),
			 isotop_snapshot_socket(before, last_socket));
}

static void cycle_allocates_nothing_for_an_unchanged_process(void **state)
{
	struct isotop_collector *collector =
		FRAME_COLLECTOR("demand=commands,open_files,file_locks,pipes",
				"descriptors.max_idle_age_ms=86400000");

	start_crowd();
	settled(collector);
	refreshed(collector);
	allocator_fail_after(CROWD);
	refreshed(collector);
	allocator_fail_after(-1);
	assert_false(allocator_has_failed());
}

/* Between cycles: the rows of the one before may still be being freed when a sample returns. */
static int64_t bytes_held(void)
{
	int64_t before = allocator_live_bytes();
	struct isotop_collector *collector = COLLECTOR(frame_path_setting());

	settled(collector);
	wait_until(other_threads_sleep());
	return allocator_live_bytes() - before;
}

static void memory_stays_within_its_allowance(void **state)
{
	int64_t alone = bytes_held();

	start_crowd();
	assert_between((double)(bytes_held() - alone) / CROWD, 1024,
		       2048 + 200 * (SOCKETS + FILES));
}

#define TALKERS 20
#define WORDS 16000

static void sleep_with_many_arguments(struct child *self)
{
	static char *words[WORDS + 1] = { "sleep" };

	for (size_t i = 1; i < WORDS; i++)
		words[i] = i + 1 < WORDS ? "0" : "999";
	child_pause(self);
	execv("/bin/sleep", words);
	_exit(1);
}

static pid_t start_talker(void)
{
	struct child *child = child_start(sleep_with_many_arguments, NULL);
	CLEANUP(buffer_free) struct buffer line = { 0 };

	child_resume(child);
	wait_until(file_read(AT_FDCWD, test_format("/proc/%d/cmdline", child->pid), &line) == 0 &&
		   line.length > WORDS);
	child_await_sleep(child);
	return child->pid;
}

static void arguments_take_a_small_multiple_of_their_text(void **state)
{
	int64_t alone = bytes_held();
	double text_bytes = TALKERS * WORDS * 2;

	for (int i = 0; i < TALKERS; i++)
		start_talker();
	assert_between((double)(bytes_held() - alone) / text_bytes, 1, 2.5);

	struct isotop_collector *collector = FRAME_COLLECTOR("demand=commands");

	assert_true(isotop_snapshot_argument_count(settled(collector)) > (size_t)TALKERS * WORDS);
	wait_until(other_threads_sleep());

	int64_t before = allocator_live_bytes();

	refreshed(collector);
	wait_until(other_threads_sleep());
	assert_between((double)(allocator_live_bytes() - before) / text_bytes, 0, 0.5);
}

static void argument_row_without_memory_is_unreadable(void **state)
{
	pid_t pid = start_talker();
	struct isotop_snapshot *snapshot = settled(FRAME_COLLECTOR("demand=commands"));
	size_t last = isotop_snapshot_argument_count(snapshot) - 1;

	wait_until(other_threads_sleep());
	allocator_fail_after(0);
	assert_state(isotop_snapshot_argument(snapshot, last)->reading.state, "unreadable");
	allocator_fail_after(0);
	assert_string_equal(
		isotop_snapshot_command_argument(snapshot, index_of(snapshot, pid), WORDS - 1),
		"999");
	assert_true(allocator_has_failed());
	allocator_fail_after(-1);
	assert_int_equal(isotop_snapshot_argument(snapshot, last)->position, WORDS - 1);
	assert_string_equal(isotop_snapshot_argument(snapshot, last)->argument, "999");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(sample_allocates_nothing_for_each_process),
		TEST(sleepers_sockets_and_files_are_not_stored_again),
		TEST(cycle_allocates_nothing_for_an_unchanged_process),
		TEST(memory_stays_within_its_allowance),
		TEST(arguments_take_a_small_multiple_of_their_text),
		TEST(argument_row_without_memory_is_unreadable),
	};

	sandbox_enter(arguments);
	closefrom(3);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
