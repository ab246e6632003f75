/*
 * Sockets and network namespaces for tests. Addresses are numeric, or for Unix a path or "@name".
 */
#pragma once

#include <sys/socket.h>

#include "support/support.h"

/* A test in a network namespace of its own, whose descriptors are closed after it. */
#define NETWORK_TEST(function) \
	cmocka_unit_test_setup_teardown(function, network_setup, network_teardown)

int network_setup(void **state);
int network_teardown(void **state);

/* Close the descriptors that the test has opened, but for one. */
void close_all_but(int kept);

/* Move the calling thread to a new namespace, with its loopback up. */
void network_unshare(void);

/* A descriptor of the calling thread's namespace. */
int network_open(void);

/* Join two namespaces by a veth pair. Each end gets a list of addresses such as "192.0.2.1/24". */
void network_wire(int near, const char *near_addresses, int far, const char *far_addresses);

/*
 * Wire up a namespace with no process in it, which a sampler takes for another machine, and return
 * a TCP listener there on port 80 of all its addresses.
 */
int outside_listen(const char *near_addresses, const char *far_addresses);

/* A stream also listens, with a backlog of 7. "::" takes IPv4 too. */
int socket_serve(int type, const char *address, int port);

/* From `local_port`, or with 0 from any. */
int socket_connect(int type, const char *address, int port, int local_port);

int socket_accept(int listener);
uint64_t socket_inode(int fd);

/* Write bytes to one end, read them at the other, and wait until they are acknowledged. */
void socket_pass(int from, int to, size_t bytes);

/* A child that holds this one of the test's descriptors and no other. `pid` 0 takes any. */
struct child *socket_holder(pid_t pid, int fd);

/* The only row that matches, or NULL; two fail the test. INT32_MIN is the pid of no owner. */
const struct isotop_socket *find_socket(const struct isotop_snapshot *snapshot, pid_t pid,
					uint64_t inode);

/* The same as an index, which for no row is past the last. */
size_t find_link(const struct isotop_snapshot *snapshot, pid_t one, pid_t other);
size_t find_remote(const struct isotop_snapshot *snapshot, pid_t pid, const char *address);

/* How many rows of `sockets` are in a state such as "listen". */
size_t count_in_state(const struct isotop_snapshot *snapshot, const char *state);

/* In a child: make a system call fail from now on, as it would on a lesser kernel. */
void forbid_call(unsigned number, int error);
