/* A process whose mmap lock is stuck, so that whoever looks at its memory waits in the kernel. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "faults/marked.h"
#include "os/file.h"
#include "support/frame_paths.h"
#include "support/fuse.h"

enum { MAPPING, READER_TID };

/* The fault keeps the page locked while it waits for the daemon. */
static void *read_own_memory(void *argument)
{
	struct child *self = argument;
	CLEANUP(close_fd) int memory = open("/proc/self/mem", O_RDONLY);
	char byte;

	require(memory >= 0);
	self->values[READER_TID] = gettid();
	syscall(SYS_pread64, memory, &byte, 1, self->values[MAPPING]);
	return NULL;
}

static bool waits_in(pid_t pid, int64_t tid, long call)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", pid, (int)tid);
	return file_read(AT_FDCWD, path, &text) == 0 && strtol(text.text, NULL, 10) == call;
}

/*
 * A second mapping takes the mmap lock and then waits for that page, to drop it from the cache. On
 * older kernels the fault holds the mmap lock too, and later readers queue behind this writer.
 */
static void jam_own_lock(struct child *self)
{
	int file = open(self->argument, O_RDONLY);
	void *mapping = mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, file, 0);
	pthread_t reader;

	require(mapping != MAP_FAILED);
	self->values[MAPPING] = (int64_t)(intptr_t)mapping;
	child_pause(self);
	require(pthread_create(&reader, NULL, read_own_memory, self) == 0);
	child_pause(self);
	require(mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
	require(pthread_join(reader, NULL) == 0);
}

static bool waits_for_the_daemon(const struct child *child)
{
	return waits_in(child->pid, child->values[READER_TID], SYS_pread64);
}

/* It must have mapped the file before the daemon was frozen. */
static void jam(struct child *child)
{
	child_step(child);
	wait_until(waits_for_the_daemon(child));
	child_resume(child);
	wait_until(waits_in(child->pid, child->pid, SYS_mmap));
}

static struct child *start_jammed(struct child *daemon)
{
	struct child *child = child_start(jam_own_lock, daemon->argument);

	child_freeze(daemon);
	jam(child);
	return child;
}

static bool knows_memory_of(const struct isotop_snapshot *snapshot, const struct child *child)
{
	size_t process = index_of(snapshot, child->pid);

	return isotop_snapshot_command(snapshot, process)->command_state == ISOTOP_STATE_KNOWN &&
	       isotop_snapshot_memory_detail(snapshot, process)->reading.state ==
		       ISOTOP_STATE_KNOWN;
}

/* The two sources come upon the victim on threads of their own, and a cycle may end before it. */
static bool has_given_up_on(const struct isotop_snapshot *snapshot, const struct child *child)
{
	const char *skipped = test_format("pid %d is skipped", child->pid);
	size_t process = index_of(snapshot, child->pid);

	return strstr(status_of(snapshot, "commands")->reason, skipped) &&
	       strstr(status_of(snapshot, "memory_detail")->reason, skipped) &&
	       isotop_snapshot_memory_detail(snapshot, process)->reading.state !=
		       ISOTOP_STATE_PENDING;
}

static void stuck_mmap_lock_costs_only_its_process(void **state)
{
	scratch_write("file", "\n");

	struct child *daemon = fuse_cover(scratch_path("file"));
	struct child *victim = start_jammed(daemon);
	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), "demand=memory_detail,threads,process_detail",
			  "deadline_ms=1000");
	struct isotop_snapshot *snapshot;

	wait_until(has_given_up_on(snapshot = refreshed(collector), victim));

	size_t process = index_of(snapshot, victim->pid);

	assert_state(isotop_snapshot_command(snapshot, process)->command_state, "unreadable");
	assert_state(isotop_snapshot_memory_detail(snapshot, process)->reading.state, "unreadable");
	assert_string_equal(process_of(snapshot, victim->pid)->state, "D");
	assert_between(process_of(snapshot, victim->pid)->rss_bytes, 1, 1e10);

	struct child *newcomer = child_start(mark_child, NULL);
	struct sightings seen = { 0 };

	wait_until(knows_memory_of(snapshot = refreshed(collector), newcomer));
	check_marks(settled(collector), newcomer->pid, &seen);
	assert_true(seen.commands == 1 && seen.sockets == 1 && seen.files == 1);
	assert_true(waits_for_the_daemon(victim));

	fuse_release(daemon);
	child_await(victim);
	wait_until(knows_memory_of(refreshed(collector), victim));
	wait_until(count_threads("isotop-scan") == 1 && count_threads("isotop-commands") == 1);
}

static void fifty_stuck_processes_cost_only_themselves(void **state)
{
	struct child *victims[50];
	struct child *others[COUNT_OF(victims)];

	scratch_write("file", "\n");

	struct child *daemon = fuse_cover(scratch_path("file"));

	for (size_t i = 0; i < COUNT_OF(victims); i++) {
		victims[i] = child_start(jam_own_lock, daemon->argument);
		others[i] = child_start(mark_child, NULL);
	}
	child_freeze(daemon);
	for (size_t i = 0; i < COUNT_OF(victims); i++)
		jam(victims[i]);

	struct isotop_collector *collector = COLLECTOR(
		frame_path_setting(), "demand=memory_detail,threads,process_detail,oom,pipes",
		"memory_detail.processes=200", "deadline_ms=3000");
	struct isotop_snapshot *snapshot;
	struct sightings seen = { 0 };

	wait_until(!isotop_snapshot_sampler(snapshot = settled(collector))->stalled);
	assert_true(isotop_snapshot_is_complete(snapshot));
	check_marks(snapshot, others[0]->pid, &seen);
	assert_true(seen.commands == 50 && seen.sockets == 50 && seen.files == 50);
	assert_contains(status_of(snapshot, "commands")->reason,
			"in state D; so are more processes");
	assert_contains(isotop_snapshot_command(snapshot, index_of(snapshot, getpid()))->command,
			"test_mmap_lock");
	for (size_t i = 0; i < COUNT_OF(victims); i++) {
		size_t victim = index_of(snapshot, victims[i]->pid);

		assert_true(knows_memory_of(snapshot, others[i]));
		assert_state(isotop_snapshot_command(snapshot, victim)->command_state,
			     "unreadable");
		/* What does not wait for that lock is read of the victims too. */
		assert_state(isotop_snapshot_open_files(snapshot, victim)->reading.state, "known");
	}
	/* The one that works, and one that is stuck. */
	wait_until(count_threads("isotop-commands") <= 2 && count_threads("isotop-scan") <= 2);

	fuse_release(daemon);
	for (size_t i = 0; i < COUNT_OF(victims); i++)
		child_await(victims[i]);
	wait_until(knows_memory_of(refreshed(collector), victims[COUNT_OF(victims) - 1]));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(stuck_mmap_lock_costs_only_its_process),
		TEST(fifty_stuck_processes_cost_only_themselves),
	};

	sandbox_enter(arguments);
	marks_init(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
