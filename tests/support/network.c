#include "support/network.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "util/text.h"

#define MOST_DESCRIPTORS 4096

struct target {
	union {
		struct sockaddr any;
		struct sockaddr_in6 inet;
		struct sockaddr_un local;
	} address;
	socklen_t length;
};

static bool was_open[MOST_DESCRIPTORS];

void close_all_but(int kept)
{
	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
		if (!was_open[fd] && fd != kept)
			close(fd);
	}
}

int network_setup(void **state)
{
	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
		was_open[fd] = fcntl(fd, F_GETFD) >= 0;
	network_unshare();
	return 0;
}

int network_teardown(void **state)
{
	int result = test_teardown(state);

	/* A thread that outlasts its collector still closes descriptors of its own. */
	wait_until(count_threads("isotop-") == 0);
	close_all_but(-1);
	return result;
}

void network_unshare(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	require(unshare(CLONE_NEWNET) == 0);

	CLEANUP(close_fd) int fd = socket(AF_INET, SOCK_DGRAM, 0);

	require(ioctl(fd, SIOCSIFFLAGS, &loopback) == 0);
}

int network_open(void)
{
	int fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	require(fd >= 0);
	return fd;
}

static void run_ip(int network, const char *arguments)
{
	CLEANUP(close_fd) int home = network_open();

	require(setns(network, CLONE_NEWNET) == 0);
	require(system(test_format("ip %s", arguments)) == 0);
	require(setns(home, CLONE_NEWNET) == 0);
}

static void configure(int network, const char *device, const char *addresses)
{
	size_t length;

	for (const char *item; (item = text_list_item(&addresses, &length));)
		run_ip(network, test_format("address add %.*s dev %s %s", (int)length, item, device,
					    memchr(item, ':', length) ? "nodad" : ""));
	run_ip(network, test_format("link set %s up", device));
}

void network_wire(int near, const char *near_addresses, int far, const char *far_addresses)
{
	run_ip(near, test_format("link add near type veth peer name far netns /proc/%d/fd/%d",
				 getpid(), far));
	configure(near, "near", near_addresses);
	configure(far, "far", far_addresses);
}

int outside_listen(const char *near_addresses, const char *far_addresses)
{
	CLEANUP(close_fd) int home = network_open();

	network_unshare();

	CLEANUP(close_fd) int outside = network_open();
	int listener = socket_serve(SOCK_STREAM, "::", 80);

	require(setns(home, CLONE_NEWNET) == 0);
	network_wire(home, near_addresses, outside, far_addresses);
	return listener;
}

static struct target target_of(const char *address, int port)
{
	struct target target = { .address.local.sun_family = AF_UNIX };
	struct addrinfo *found;

	if (*address == '/' || *address == '@') {
		memcpy(target.address.local.sun_path, address, strlen(address) + 1);
		target.address.local.sun_path[0] = *address == '/' ? '/' : '\0';
		target.length = offsetof(struct sockaddr_un, sun_path) + strlen(address);
		return target;
	}
	require(getaddrinfo(address, test_format("%d", port),
			    &(struct addrinfo){ .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
						.ai_socktype = SOCK_STREAM },
			    &found) == 0);
	memcpy(&target.address, found->ai_addr, found->ai_addrlen);
	target.length = found->ai_addrlen;
	freeaddrinfo(found);
	return target;
}

static int socket_bound(int type, const char *address, int port)
{
	struct target target = target_of(address, port);
	int fd = socket(target.address.any.sa_family, type | SOCK_CLOEXEC, 0);

	require(fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0);
	require(bind(fd, &target.address.any, target.length) == 0);
	return fd;
}

int socket_serve(int type, const char *address, int port)
{
	int fd = socket_bound(type, address, port);

	require(type == SOCK_DGRAM || listen(fd, 7) == 0);
	return fd;
}

int socket_connect(int type, const char *address, int port, int local_port)
{
	struct target target = target_of(address, port);
	int family = target.address.any.sa_family;
	int fd = local_port ? socket_bound(type, family == AF_INET ? "0.0.0.0" : "::", local_port) :
			      socket(family, type | SOCK_CLOEXEC, 0);

	require(fd >= 0 && connect(fd, &target.address.any, target.length) == 0);
	return fd;
}

int socket_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	require(fd >= 0);
	return fd;
}

uint64_t socket_inode(int fd)
{
	struct stat status;

	require(fstat(fd, &status) == 0);
	return status.st_ino;
}

static bool all_is_acknowledged(int fd)
{
	int queued;

	require(ioctl(fd, SIOCOUTQ, &queued) == 0);
	return queued == 0;
}

void socket_pass(int from, int to, size_t bytes)
{
	static char chunk[8192];

	for (size_t size; (size = LEAST(bytes, sizeof(chunk))); bytes -= size) {
		require(send(from, chunk, size, 0) == (ssize_t)size);
		require(recv(to, chunk, size, MSG_WAITALL) == (ssize_t)size);
	}
	wait_until(all_is_acknowledged(from));
}

static void hold(struct child *self)
{
	close_all_but(*(int *)self->argument);
}

struct child *socket_holder(pid_t pid, int fd)
{
	return child_start_as(pid, hold, &fd);
}

const struct isotop_socket *find_socket(const struct isotop_snapshot *snapshot, pid_t pid,
					uint64_t inode)
{
	const struct isotop_socket *found = NULL;
	const struct isotop_socket *row;

	for (size_t i = 0; (row = isotop_snapshot_socket(snapshot, i)); i++) {
		if (row->pid == pid && row->inode == inode) {
			require(!found);
			found = row;
		}
	}
	return found;
}

size_t count_in_state(const struct isotop_snapshot *snapshot, const char *state)
{
	const struct isotop_socket *row;
	size_t count = 0;

	for (size_t i = 0; (row = isotop_snapshot_socket(snapshot, i)); i++)
		count += strcmp(row->state, state) == 0;
	return count;
}

size_t find_link(const struct isotop_snapshot *snapshot, pid_t one, pid_t other)
{
	size_t found = SIZE_MAX;
	const struct isotop_link *row;

	for (size_t i = 0; (row = isotop_snapshot_link(snapshot, i)); i++) {
		if (row->pid == LEAST(one, other) && row->peer_pid == GREATEST(one, other)) {
			require(found == SIZE_MAX);
			found = i;
		}
	}
	return found;
}

size_t find_remote(const struct isotop_snapshot *snapshot, pid_t pid, const char *address)
{
	size_t found = SIZE_MAX;
	const struct isotop_remote *row;

	for (size_t i = 0; (row = isotop_snapshot_remote(snapshot, i)); i++) {
		if (row->pid == pid && strcmp(row->address, address) == 0) {
			require(found == SIZE_MAX);
			found = i;
		}
	}
	return found;
}

void forbid_call(unsigned number, int error)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(steps), steps };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}
