#include <sys/stat.h>

#include "support/holding.h"

static int ends[2];

/* Keeps the ends that its argument names, "r" and "w", as descriptors 20 and 21, and twice. */
static void keep_ends(struct child *self)
{
	if (strchr(self->argument, 'r'))
		require(dup2(ends[0], 20) == 20 && dup2(ends[0], 22) == 22);
	if (strchr(self->argument, 'w'))
		require(dup2(ends[1], 21) == 21 && dup2(ends[1], 23) == 23);
	for (int fd = 0; fd < 20; fd++)
		close(fd);
	closefrom(24);
}

static void close_ends(void)
{
	close(ends[0]);
	close(ends[1]);
}

static const struct isotop_pipe_ends *part_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_pipe_ends(snapshot, index_of(snapshot, pid));
}

/* "READER<WRITER " for each row of one pipe. */
static const char *pairs_of(const struct isotop_snapshot *snapshot, ino_t inode)
{
	const struct isotop_pipe *row;
	const char *text = "";

	for (size_t i = 0; (row = isotop_snapshot_pipe(snapshot, i)); i++) {
		if (row->inode == inode)
			text = test_format("%s%d<%d ", text, row->pid, row->peer_pid);
	}
	return text;
}

static ino_t open_ends(void)
{
	struct stat status;

	require(pipe(ends) == 0 && fstat(ends[0], &status) == 0);
	return status.st_ino;
}

static void readers_are_paired_with_writers(void **state)
{
	ino_t inode = open_ends();
	pid_t reader = child_start(keep_ends, "r")->pid;
	pid_t both = child_start(keep_ends, "rw")->pid;
	struct child *writer = child_start(keep_ends, "w");
	struct isotop_collector *collector =
		ONLY("pipes", test_format("scope.pids=%d,%d,%d", reader, both, writer->pid));

	close_ends();

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_pipe *row = isotop_snapshot_pipe(snapshot, 0);

	assert_string_equal(pairs_of(snapshot, inode),
			    test_format("%d<%d %d<%d %d<%d %d<%d ", reader, both, reader,
					writer->pid, both, both, both, writer->pid));
	assert_int_equal(row->fd, 20);
	assert_int_equal(row->peer_fd, 21);
	assert_int_equal(row->peer_start_ticks, process_of(snapshot, both)->start_ticks);
	assert_state(row->path_state, "none");
	assert_int_equal(part_of(snapshot, both)->pipe_ends, 4);

	const char *rest = test_format("%d<%d %d<%d ", reader, both, both, both);

	replace_child(writer);
	assert_string_equal(pairs_of(sample(collector), inode), rest);
	assert_string_equal(pairs_of(refreshed(collector), inode), rest);
}

static void open_fifo(struct child *self)
{
	close_everything();
	open_as(3, scratch_path("fifo"), *(const int *)self->argument | O_NONBLOCK);
}

static void sleeping_reader_of_a_fifo_gains_a_writer(void **state)
{
	struct stat status;

	require(mkfifo(scratch_path("fifo"), 0644) == 0 &&
		stat(scratch_path("fifo"), &status) == 0);

	struct child *reader = child_start(open_fifo, &(int){ O_RDONLY });
	pid_t onlooker = child_start(open_fifo, &(int){ O_PATH })->pid;
	struct isotop_collector *collector = ONLY("pipes", NULL);

	child_freeze(reader);
	assert_string_equal(pairs_of(refreshed(collector), status.st_ino), "");

	pid_t writer = child_start(open_fifo, &(int){ O_WRONLY })->pid;
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_string_equal(pairs_of(snapshot, status.st_ino),
			    test_format("%d<%d ", reader->pid, writer));
	assert_string_equal(
		isotop_snapshot_pipe(snapshot, isotop_snapshot_pipe_count(snapshot) - 1)->path,
		scratch_path("fifo"));
	assert_int_equal(part_of(snapshot, onlooker)->pipe_ends, 0);
}

static void crowded_pipe_is_cut_and_says_so(void **state)
{
	const char *scope = "scope.pids=";
	pid_t last = 0;

	open_ends();
	for (int i = 0; i < 66; i++)
		scope = test_format("%s %d", scope, last = child_start(keep_ends, "rw")->pid);
	close_ends();

	struct isotop_snapshot *snapshot = settled(ONLY("pipes", scope));

	assert_int_equal(isotop_snapshot_pipe_count(snapshot), 64 * 64);
	assert_true(isotop_snapshot_pipe(snapshot, 0)->reading.partial);
	assert_true(part_of(snapshot, last)->reading.partial);
	assert_contains(status_of(snapshot, "pipes")->reason, "pipes.per_pipe (64)");

	snapshot = refreshed(ONLY("pipes", scope, "pipes.per_pipe=66"));
	assert_int_equal(isotop_snapshot_pipe_count(snapshot), 66 * 66);
	assert_string_equal(status_of(snapshot, "pipes")->state, "active");

	snapshot = refreshed(ONLY("pipes", scope, "pipes.max_rows=100"));
	assert_int_equal(isotop_snapshot_pipe_count(snapshot), 100);
	assert_contains(status_of(snapshot, "pipes")->reason, "pipes.max_rows");
}

static void hold_twenty(struct child *self)
{
	close_everything();
	for (int i = 0; i < 20; i++)
		require(pipe(ends) == 0);
}

static void budget_resumes_until_all_are_paired(void **state)
{
	pid_t first = child_start(hold_twenty, NULL)->pid;
	pid_t second = child_start(hold_twenty, NULL)->pid;
	struct isotop_collector *collector =
		ONLY("pipes", "pipes.budget=7", test_format("scope.pids=%d,%d", first, second));
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_between(isotop_snapshot_pipe_count(snapshot), 1, 7);
	assert_false(isotop_snapshot_is_complete(snapshot));
	assert_contains(status_of(snapshot, "pipes")->reason, "pipes.budget ran out");
	assert_int_equal(isotop_snapshot_pipe_count(settled(collector)), 40);
	assert_int_equal(isotop_snapshot_pipe_count(refreshed(collector)), 40);
}

static void pipes_are_off_unless_demanded(void **state)
{
	pid_t pid = child_start(hold_twenty, NULL)->pid;
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand="));

	assert_state(part_of(snapshot, pid)->reading.state, "off");
	assert_int_equal(isotop_snapshot_pipe_count(snapshot), 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(readers_are_paired_with_writers),
		TEST(sleeping_reader_of_a_fifo_gains_a_writer),
		TEST(crowded_pipe_is_cut_and_says_so),
		TEST(budget_resumes_until_all_are_paired),
		TEST(pipes_are_off_unless_demanded),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
