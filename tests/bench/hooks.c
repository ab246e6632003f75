/*
 * What the BPF hooks cost. `hooks ROUNDS` times two workloads with the hooks off, on, and
 * replaced by empty programs in turn, and then follows the highest fork rate of one core. It prints
 * JSON.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <isotop/isotop.h>

#define HOOKS (ISOTOP_SOURCE_LIFE_EVENTS | ISOTOP_SOURCE_NET_ACCOUNTING)
#define SLICES 41
#define STORM_NS INT64_C(3000000000)

enum state { ON, OFF, EMPTY };

/* Shared with the workloads. */
static struct {
	double ping_pong_ns;
	double fork_ns;
	unsigned long made;
} * shared;

static struct isotop_collector *collector;
static unsigned long forks, exits;
static unsigned long long dropped;

static void check(bool worked, const char *what)
{
	if (worked)
		return;
	fprintf(stderr, "hooks: %s: %s\n", what, strerror(errno));
	exit(1);
}

static int compare(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

/* The time of one step, as the median of many short slices, which leaves out interruptions. */
static double time_steps(void (*step)(int fd), int fd, int steps)
{
	double slices[SLICES];

	for (int slice = 0; slice < SLICES; slice++) {
		int64_t began_ns = isotop_now_ns();

		for (int i = 0; i < steps; i++)
			step(fd);
		slices[slice] = (double)(isotop_now_ns() - began_ns) / steps;
	}
	qsort(slices, SLICES, sizeof(*slices), compare);
	return slices[SLICES / 2];
}

static void ping(int fd)
{
	char message[64] = "";

	check(write(fd, message, sizeof(message)) == sizeof(message) &&
		      read(fd, message, sizeof(message)) == sizeof(message),
	      "ping");
}

static void fork_once(int unused)
{
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	check(pid > 0 && waitpid(pid, NULL, 0) == pid, "fork");
}

/* Returns a TCP connection over loopback to a process that sends back what it gets. */
static int start_echo(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	int near = socket(AF_INET, SOCK_STREAM, 0);
	char message[64];

	check(listener >= 0 && near >= 0 && bind(listener, (void *)&address, size) == 0 &&
		      listen(listener, 1) == 0 &&
		      getsockname(listener, (void *)&address, &size) == 0 &&
		      connect(near, (void *)&address, size) == 0,
	      "connect");
	if (fork() != 0)
		return near;

	int far = accept(listener, NULL, NULL);

	close(near);
	while (read(far, message, sizeof(message)) > 0 && write(far, message, sizeof(message)) > 0)
		continue;
	_exit(0);
}

static int end_at_once(void *unused)
{
	return 0;
}

/* A child that shares the memory and ends at once is the cheapest process there is. */
static void storm(void)
{
	static _Alignas(16) char stack[65536];

	for (int64_t end_ns = isotop_now_ns() + STORM_NS; isotop_now_ns() < end_ns;) {
		pid_t pid = clone(end_at_once, stack + sizeof(stack),
				  CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

		shared->made += pid > 0 && waitpid(pid, NULL, 0) == pid;
	}
}

static void keep_to_cpus(int cpu, bool only_that)
{
	cpu_set_t cpus;

	check(sched_getaffinity(0, sizeof(cpus), &cpus) == 0, "affinity");
	if (only_that) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
	} else if (CPU_COUNT(&cpus) > 1) {
		CPU_CLR(cpu, &cpus);
	}
	check(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "affinity");
}

/* One process on one core does each job that is named, so all rounds have the same memory. */
static _Noreturn void work(int orders)
{
	int echo = start_echo();
	char job;

	while (read(orders, &job, 1) == 1) {
		if (job == 's') {
			storm();
		} else {
			shared->ping_pong_ns = time_steps(ping, echo, 200);
			shared->fork_ns = time_steps(fork_once, -1, 20);
		}
		check(write(orders, &job, 1) == 1, "report");
	}
	_exit(0);
}

/* Returns whether both sources deliver through the hooks. */
static bool sample(pid_t parent)
{
	const struct isotop_life_event *event;
	struct isotop_snapshot *snapshot;
	int hooked = 0;

	errno = -isotop_collector_sample(collector, &snapshot);
	check(!errno, "sample");
	for (size_t i = 0; (event = isotop_snapshot_life_event(snapshot, i)); i++) {
		forks += event->ppid == parent && strcmp(event->kind, "fork") == 0;
		exits += event->ppid == parent && event->cpu_state == ISOTOP_STATE_KNOWN;
	}
	dropped = isotop_snapshot_life_events_loss(snapshot)->life_events_dropped;
	for (const char *const *name = isotop_snapshot_sources(snapshot); *name; name++)
		hooked += strcmp(*name, "bpf") == 0 || strcmp(*name, "net_accounting") == 0;

	const struct isotop_source_status *status =
		isotop_snapshot_find_source_status(snapshot, "net_accounting");

	if (status && strcmp(status->state, "missing") == 0) {
		fprintf(stderr, "hooks: %s\n", status->reason);
		exit(2);
	}
	isotop_snapshot_unref(snapshot);
	return hooked == 2;
}

static void switch_hooks(bool on)
{
	isotop_collector_set_demand(collector, on ? HOOKS : 0);
	for (int tries = 0; isotop_collector_refresh(collector, 5000) < 0 || sample(-1) != on;) {
		errno = ETIMEDOUT;
		check(++tries < 500, "switch");
	}
}

/* The floor: a program that does nothing, on each tracepoint of the hooks. */
static void switch_empty_programs(bool on)
{
	static const char *const names[] = { "sock_send_length",     "sock_recv_length",
					     "tcp_rcv_space_adjust", "sched_process_fork",
					     "sched_process_exec",   "sched_process_exit",
					     "sched_process_free" };
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	static int links[sizeof(names) / sizeof(*names)];
	static size_t count;

	while (count)
		close(links[--count]);
	for (; on && count < sizeof(names) / sizeof(*names); count++) {
		union bpf_attr request;

		memset(&request, 0, sizeof(request));
		request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
		request.insns = (uintptr_t)code;
		request.insn_cnt = sizeof(code) / sizeof(*code);
		request.license = (uintptr_t) "Dual MIT/GPL";

		int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));

		memset(&request, 0, sizeof(request));
		request.raw_tracepoint.name = (uintptr_t)names[count];
		request.raw_tracepoint.prog_fd = (uint32_t)program;
		links[count] =
			(int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &request, sizeof(request));
		check(links[count] >= 0 && close(program) == 0, names[count]);
	}
}

static void switch_to(enum state state)
{
	switch_hooks(state == ON);
	switch_empty_programs(state == EMPTY);
	/* The kernel frees what was detached a little later. */
	usleep(60000);
}

/* Sample ten times a second until the job is done. */
static void order(int orders, char job, pid_t worker)
{
	check(write(orders, &job, 1) == 1, "order");
	do {
		usleep(100000);
		sample(worker);
	} while (recv(orders, &job, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
}

int main(int count, char **arguments)
{
	long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 20;
	struct isotop_options *options;
	int cpu = sched_getcpu();
	int ends[2];

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	check(shared != MAP_FAILED && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "set up");

	pid_t worker = fork();

	keep_to_cpus(cpu, worker == 0);
	close(ends[worker == 0]);
	if (worker == 0)
		work(ends[0]);
	check(isotop_options_new(&options) == 0 &&
		      isotop_options_set(options, "without", "all") == 0 &&
		      isotop_collector_new(options, &collector) == 0,
	      "collector");
	isotop_options_free(options);

	/* On, off, empty, then backwards, and so on: a drift then favours none. */
	printf("{\"rounds\": [");
	for (long turn = 0; turn < 3 * rounds; turn++) {
		enum state state = turn / 3 % 2 ? EMPTY - turn % 3 : turn % 3;

		switch_to(state);
		order(ends[1], 't', worker);
		printf("%s{\"state\": %u, \"ping_pong_us\": %.4f, \"fork_us\": %.3f}",
		       turn ? ", " : "", state, shared->ping_pong_ns / 1000,
		       shared->fork_ns / 1000);
	}
	switch_to(ON);
	usleep(200000);
	sample(worker);
	forks = exits = 0;

	clock_t began = clock();

	order(ends[1], 's', worker);

	double cpu_seconds = (double)(clock() - began) / CLOCKS_PER_SEC;

	for (int i = 0; i < 20 && exits < shared->made; i++) {
		usleep(100000);
		sample(worker);
	}
	printf("], \"seconds\": %.1f, \"made\": %lu, \"forks\": %lu, \"exits\": %lu, "
	       "\"dropped\": %llu, \"cpu_seconds\": %.4f}\n",
	       STORM_NS / 1e9, shared->made, forks, exits, dropped, cpu_seconds);
	isotop_collector_free(collector);
	return 0;
}
