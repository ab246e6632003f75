/* Stuck reads, as of a process inside exec, where recent kernels make a look at `ns/net` wait. */
#include <dlfcn.h>
#include <libmnl/libmnl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/file.h"
#include "support/fuse.h"
#include "support/network.h"
#include "support/opens.h"

#define NOBODY 65534

enum { MAPPING, READER_TID };

static const char *gate;

/* The fault keeps the page locked while it waits for the FUSE daemon. */
static void *read_own_memory(void *argument)
{
	struct child *self = argument;
	CLEANUP(close_fd) int memory = open("/proc/self/mem", O_RDONLY);
	char byte;

	self->values[READER_TID] = syscall(SYS_gettid);
	require(pread(memory, &byte, 1, (off_t)self->values[MAPPING]) != 0);
	return NULL;
}

/* The new process shares this one's memory up to its exec, and first waits for the gate to open. */
static void *spawn_behind_gate(void *unused)
{
	char *const arguments[] = { (char *)"true", NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 0, gate, O_RDONLY, 0);
	posix_spawn(&pid, "/bin/true", &actions, NULL, arguments, arguments + 1);
	posix_spawn_file_actions_destroy(&actions);
	return NULL;
}

/* The second mapping takes the mmap lock, and keeps it while it waits for the locked page. */
static void spawn_and_jam(struct child *self)
{
	int file = open(self->argument, O_RDONLY);
	void *mapping = mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, file, 0);
	pthread_t spawner;
	pthread_t reader;

	require(mapping != MAP_FAILED);
	self->values[MAPPING] = (int64_t)(uintptr_t)mapping;
	require(pthread_create(&spawner, NULL, spawn_behind_gate, NULL) == 0);
	child_pause(self);
	require(pthread_create(&reader, NULL, read_own_memory, self) == 0);
	child_pause(self);
	require(mmap(NULL, FUSE_FILE_BYTES, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
	require(pthread_join(reader, NULL) == 0 && pthread_join(spawner, NULL) == 0);
}

static bool is_blocked(int64_t tid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", (int)tid);
	return file_read(AT_FDCWD, path, &text) == 0 && strstr(text.text, "State:\tD");
}

static bool waits_for_fuse(int64_t tid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", (int)tid);
	return file_read(AT_FDCWD, path, &text) == 0 && strtol(text.text, NULL, 10) == SYS_pread64;
}

static pid_t child_of(struct isotop_collector *collector, pid_t parent)
{
	const struct isotop_snapshot *snapshot = sample(collector);
	const struct isotop_process *process;

	for (size_t i = 0; (process = isotop_snapshot_process(snapshot, i)); i++) {
		if (process->ppid == parent)
			return process->pid;
	}
	return 0;
}

static void look_as_nobody(struct child *self)
{
	child_become(NOBODY);

	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=sockets", "deadline_ms=1000");
	struct isotop_snapshot *snapshot;

	for (int port = 8000; port < 8002; port++) {
		uint64_t inode = socket_inode(socket_serve(SOCK_STREAM, "::", port));

		wait_until(find_socket(snapshot = refreshed(collector), getpid(), inode));
	}
	require(strcmp(status_of(snapshot, "sockets")->state, "partial") == 0);
}

static void process_stuck_in_exec_costs_only_itself(void **state)
{
	scratch_write("file", "\n");
	assert_ok(mkfifo(gate = scratch_path("gate"), 0600));

	struct child *daemon = fuse_cover(scratch_path("file"));
	struct child *parent = child_start(spawn_and_jam, daemon->argument);
	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=procfs");
	pid_t victim;

	wait_until((victim = child_of(collector, parent->pid)));
	collector_close(collector);
	child_freeze(daemon);
	child_step(parent);
	wait_until(waits_for_fuse(parent->values[READER_TID]));
	child_resume(parent);
	wait_until(is_blocked(parent->pid));
	require(open(gate, O_WRONLY) >= 0);
	wait_until(is_blocked(victim));

	child_run(look_as_nobody, NULL);
	assert_true(is_blocked(victim));
	fuse_release(daemon);
	child_await(parent);
}

static atomic_bool holds_next_socket;
static sem_t release;
static _Atomic(const struct mnl_socket *) held_socket;
static atomic_size_t held_socket_dumps;
static atomic_bool held_socket_closed;

/* These three take the place of libmnl's, to hold up one socket and see what becomes of it. */
struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	struct mnl_socket *(*real)(int, int);

	*(void **)&real = dlsym(RTLD_NEXT, "mnl_socket_open2");

	struct mnl_socket *nl = real(bus, flags);
	char name[16];

	pthread_getname_np(pthread_self(), name, sizeof(name));
	if (strcmp(name, "isotop-netns") == 0 && atomic_exchange(&holds_next_socket, false)) {
		held_socket = nl;
		TEMP_FAILURE_RETRY(sem_wait(&release));
	}
	return nl;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
	held_socket_dumps += nl == held_socket;
	return send(mnl_socket_get_fd(nl), req, siz, 0);
}

int mnl_socket_close(struct mnl_socket *nl)
{
	int (*real)(struct mnl_socket *);

	*(void **)&real = dlsym(RTLD_NEXT, "mnl_socket_close");
	if (nl == held_socket) {
		held_socket = NULL;
		held_socket_closed = true;
	}
	return real(nl);
}

static void serve_in_another_namespace(int type)
{
	int home = network_open();

	network_unshare();
	socket_holder(0, socket_serve(type, "127.0.0.1", 80));
	assert_ok(setns(home, CLONE_NEWNET));
}

/* A later scan runs beside it. */
static void scan_that_was_left_behind_reads_no_more_sockets(void **state)
{
	/* Unlike TCP, this has the scan enter the namespace with BPF too. */
	serve_in_another_namespace(SOCK_DGRAM);
	assert_ok(sem_init(&release, 0, 0));
	holds_next_socket = true;

	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=sockets", "deadline_ms=1000");

	wait_until(strcmp(status_of(refreshed(collector), "sockets")->state, "partial") == 0 &&
		   held_socket);
	assert_ok(sem_post(&release));
	wait_until(held_socket_closed);
	assert_int_equal(held_socket_dumps, 0);
}

static atomic_int held_thread;
static atomic_size_t held_thread_entries;

static int hold_at_namespace(const char *path)
{
	if (strcmp(path, "../ns/net") == 0 &&
	    atomic_compare_exchange_strong(&held_thread, &(int){ 0 }, (int)syscall(SYS_gettid)))
		TEMP_FAILURE_RETRY(sem_wait(&release));
	return 0;
}

/* This takes the place of the C library's. A scan calls it as it sets out to enter a namespace. */
int sem_init(sem_t *sem, int pshared, unsigned value)
{
	int (*real)(sem_t *, int, unsigned);

	*(void **)&real = dlsym(RTLD_NEXT, "sem_init");
	held_thread_entries += syscall(SYS_gettid) == held_thread;
	return real(sem, pshared, value);
}

/* With BPF it would go on to the walk, which has room for one reader. */
static void scan_that_stuck_before_the_lists_reads_none_of_them(void **state)
{
	serve_in_another_namespace(SOCK_STREAM);
	assert_ok(sem_init(&release, 0, 0));
	opens_hook(hold_at_namespace);

	struct isotop_collector *collector = COLLECTOR("without=all", "demand=sockets",
						       "deadline_ms=1000", "frame_path=cpuclock");

	wait_until(strcmp(status_of(refreshed(collector), "sockets")->state, "partial") == 0 &&
		   held_thread);
	assert_ok(sem_post(&release));
	wait_until(access(test_format("/proc/self/task/%d", held_thread), F_OK) < 0);
	assert_int_equal(held_thread_entries, 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(process_stuck_in_exec_costs_only_itself),
		NETWORK_TEST(scan_that_was_left_behind_reads_no_more_sockets),
		NETWORK_TEST(scan_that_stuck_before_the_lists_reads_none_of_them),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
