#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "os/file.h"
#include "support/frame_paths.h"
#include "support/network.h"

#define NOBODY 65534

/* Two processes, each left in the namespace that it was started in. */
struct connection {
	struct child *client;
	struct child *server;
	uint64_t client_inode;
	uint64_t server_inode;
};

static int new_network(void)
{
	network_unshare();
	return network_open();
}

static struct connection connect_from(int near, int far, const char *address)
{
	CLEANUP(close_fd) int home = network_open();
	struct connection made;

	require(setns(far, CLONE_NEWNET) == 0);

	CLEANUP(close_fd) int listener = socket_serve(SOCK_STREAM, address, 80);

	require(setns(near, CLONE_NEWNET) == 0);

	CLEANUP(close_fd) int client = socket_connect(SOCK_STREAM, address, 80, 4000);
	CLEANUP(close_fd) int server = socket_accept(listener);

	made.client = socket_holder(0, client);
	made.client_inode = socket_inode(client);
	require(setns(far, CLONE_NEWNET) == 0);
	made.server = socket_holder(0, server);
	made.server_inode = socket_inode(server);
	require(setns(home, CLONE_NEWNET) == 0);
	return made;
}

static struct connection connect_two_networks(void)
{
	CLEANUP(close_fd) int home = network_open();
	CLEANUP(close_fd) int near = new_network();
	CLEANUP(close_fd) int far = new_network();

	require(setns(home, CLONE_NEWNET) == 0);
	network_wire(near, "192.0.2.1/24", far, "192.0.2.2/24");
	return connect_from(near, far, "192.0.2.2");
}

static bool is_linked(const struct isotop_snapshot *snapshot, struct connection connection)
{
	return find_link(snapshot, connection.client->pid, connection.server->pid) != SIZE_MAX;
}

static void same_ports_in_two_namespaces_are_kept_apart(void **state)
{
	const int networks[] = { new_network(), new_network() };
	struct connection connections[2];

	network_unshare();
	for (size_t i = 0; i < 2; i++)
		connections[i] = connect_from(networks[i], networks[i], "127.0.0.1");

	struct isotop_snapshot *snapshot =
		refreshed(COLLECTOR(frame_path_setting(), "without=commands"));

	for (size_t i = 0; i < 2; i++) {
		const struct isotop_socket *row = find_socket(snapshot, connections[i].client->pid,
							      connections[i].client_inode);

		require(row);
		assert_int_equal(row->netns, socket_inode(networks[i]));
		assert_true(is_linked(snapshot, connections[i]));
	}
	assert_int_equal(isotop_snapshot_link_count(snapshot), 2);
	assert_string_equal(status_of(snapshot, "sockets")->state, "active");
}

static void mirrored_loopback_is_not_paired_across_namespaces(void **state)
{
	socket_holder(0, socket_connect(SOCK_DGRAM, "127.0.0.1", 1, 2));
	network_unshare();
	socket_holder(0, socket_connect(SOCK_DGRAM, "127.0.0.1", 2, 1));

	struct isotop_snapshot *snapshot =
		refreshed(COLLECTOR(frame_path_setting(), "without=commands"));

	assert_int_equal(isotop_snapshot_socket_count(snapshot), 4);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void only_a_unique_tuple_is_paired_across_namespaces(void **state)
{
	struct connection first = connect_two_networks();
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_true(is_linked(snapshot, first));
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);

	struct connection second = connect_two_networks();

	snapshot = refreshed(collector);
	assert_non_null(find_socket(snapshot, second.server->pid, second.server_inode));
	assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void move_on(struct child *self)
{
	child_pause(self);
	network_unshare();
	self->values[0] = (int64_t)socket_inode(socket_serve(SOCK_STREAM, "::", 80));
}

static void process_is_followed_into_a_new_namespace(void **state)
{
	struct child *child = child_start(move_on, NULL);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");

	refreshed(collector);
	child_step(child);
	assert_non_null(find_socket(refreshed(collector), child->pid, (uint64_t)child->values[0]));
}

static bool has_device(const char *name)
{
	CLEANUP(buffer_free) struct buffer devices = { 0 };

	require(file_read(AT_FDCWD, "/proc/thread-self/net/dev", &devices) == 0);
	return strstr(devices.text, name);
}

/* A veth pair goes when the namespace of either end does. */
static void no_namespace_is_kept_alive(void **state)
{
	int home = network_open();
	int far = new_network();
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	struct child *child = socket_holder(0, listener);
	uint64_t inode = socket_inode(listener);

	assert_ok(setns(home, CLONE_NEWNET));
	network_wire(home, "", far, "");
	close(far);
	close(listener);
	assert_non_null(find_socket(refreshed(COLLECTOR(frame_path_setting(), "without=commands")),
				    child->pid, inode));
	assert_true(has_device("near:"));
	child_stop(child);
	wait_until(!has_device("near:"));
}

static void look_as_nobody(struct child *self)
{
	const struct connection *foreign = self->argument;

	close_all_but(-1);
	child_become(NOBODY);

	int own = socket_connect(SOCK_STREAM, "192.0.2.1", 80, 0);
	struct isotop_snapshot *snapshot =
		settled(COLLECTOR(frame_path_setting(), "without=commands"));
	const struct isotop_socket *row = find_socket(snapshot, INT32_MIN, foreign->server_inode);
	size_t server = index_of(snapshot, foreign->server->pid);

	require(row);
	assert_int_equal(row->local_port, 80);
	assert_state(row->owner_state, "unreadable");
	assert_state(isotop_snapshot_remote(snapshot, 0)->owner_state, "unreadable");
	assert_state(row->netns_state, "unreadable");
	assert_state(isotop_snapshot_process_sockets(snapshot, server)->socket_count_state,
		     "unreadable");
	assert_state(isotop_snapshot_process_traffic(snapshot, server)->net_rate_state,
		     "unreadable");
	assert_non_null(find_socket(snapshot, getpid(), socket_inode(own)));
	assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 1);
	assert_int_equal(find_remote(snapshot, INT32_MIN, "192.0.2.2"), 0);
	assert_state(isotop_snapshot_remote_traffic(snapshot, 0)->traffic_state, "known");
	assert_string_equal(status_of(snapshot, "sockets")->state, "partial");
	assert_contains(status_of(snapshot, "sockets")->reason, "CAP_SYS_PTRACE");
	assert_contains(status_of(snapshot, "sockets")->reason, "CAP_SYS_ADMIN");
	assert_string_equal(status_of(snapshot, "socket_traffic")->state, "partial");
	assert_contains(status_of(snapshot, "socket_traffic")->reason,
			"whose sockets cannot be read");
}

static void ordinary_user_sees_sockets_without_their_owners(void **state)
{
	skip_unless_root("a second user");

	int home = network_open();
	int far = new_network();

	assert_ok(setns(home, CLONE_NEWNET));

	struct connection foreign = connect_from(far, far, "::1");

	outside_listen("192.0.2.1/24", "192.0.2.2/24");
	socket_serve(SOCK_STREAM, "192.0.2.1", 80);
	socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0);
	child_run(look_as_nobody, &foreign);
}

static void enter_as_nobody(struct child *self)
{
	const struct connection *foreign = self->argument;

	child_become_with(NOBODY, "cap_sys_admin,cap_sys_ptrace=ep");

	struct isotop_snapshot *snapshot =
		refreshed(COLLECTOR("without=commands", "frame_path=cpuclock"));
	const struct isotop_socket *row = find_socket(snapshot, INT32_MIN, foreign->server_inode);

	require(row && row->netns_state == ISOTOP_STATE_KNOWN);
	require(!strstr(status_of(snapshot, "sockets")->reason, "cannot enter"));
}

static void advised_capabilities_suffice_to_enter_a_namespace(void **state)
{
	skip_unless_root("a second user");

	CLEANUP(close_fd) int home = network_open();
	CLEANUP(close_fd) int far = new_network();

	assert_ok(setns(home, CLONE_NEWNET));

	struct connection foreign = connect_from(far, far, "::1");

	child_run(enter_as_nobody, &foreign);
}

static void serve_as_pid_one(struct child *self)
{
	require(unshare(CLONE_NEWPID) == 0);
	if (fork() > 0) {
		for (;;)
			pause();
	}
	require(getpid() == 1 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	require(mount("proc", self->argument, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0);
	network_unshare();
	self->values[0] = (int64_t)socket_inode(socket_serve(SOCK_STREAM, "::", 80));
}

static void proc_root_of_another_pid_namespace_gives_its_own_pids(void **state)
{
	scratch_write("proc/empty", "%s", "");

	const char *root = scratch_path("proc");
	struct child *child = child_start(serve_as_pid_one, (void *)root);

	socket_serve(SOCK_STREAM, "::", 81);

	struct isotop_snapshot *snapshot =
		refreshed(COLLECTOR(frame_path_setting(), test_format("proc_root=%s", root)));
	const struct isotop_socket *row = find_socket(snapshot, 1, (uint64_t)child->values[0]);

	assert_ok(umount2(root, MNT_DETACH));
	require(row);
	assert_int_equal(row->backlog_limit, 7);
	assert_int_equal(isotop_snapshot_socket_count(snapshot), 1);
	assert_string_equal(status_of(snapshot, "sockets")->state, "active");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(same_ports_in_two_namespaces_are_kept_apart),
		NETWORK_TEST(mirrored_loopback_is_not_paired_across_namespaces),
		NETWORK_TEST(only_a_unique_tuple_is_paired_across_namespaces),
		NETWORK_TEST(process_is_followed_into_a_new_namespace),
		NETWORK_TEST(no_namespace_is_kept_alive),
		NETWORK_TEST(ordinary_user_sees_sockets_without_their_owners),
		NETWORK_TEST(advised_capabilities_suffice_to_enter_a_namespace),
		NETWORK_TEST(proc_root_of_another_pid_namespace_gives_its_own_pids),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
