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

static bool other_threads_sleep(void)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(buffer_free) struct buffer stat = { 0 };
	struct directory_entry task;
	bool asleep = true;

	require(directory_open(&tasks, AT_FDCWD, "/proc/self/task") == 0);
	while (directory_next(&tasks, &task)) {
		if (task.number != getpid() &&
		    file_read(tasks.fd, proc_path(task.number, "stat").text, &stat) == 0)
			asleep &= strrchr(stat.text, ')')[2] == 'S';
	}
	return asleep;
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

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(sample_allocates_nothing_for_each_process),
		TEST(sleepers_sockets_and_files_are_not_stored_again),
		TEST(cycle_allocates_nothing_for_an_unchanged_process),
		TEST(memory_stays_within_its_allowance),
	};

	sandbox_enter(arguments);
	closefrom(3);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
