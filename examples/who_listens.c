/* who_listens PORT: the processes that listen on a port, in any network namespace. */
#include "example.h"

static void print_listener(const struct isotop_snapshot *snapshot,
			   const struct isotop_socket *socket)
{
	printf("%s %s ", socket->protocol, socket->local_address);
	if (socket->owner_state == ISOTOP_STATE_KNOWN) {
		size_t owner = isotop_snapshot_find_process(snapshot, socket->pid);

		printf("%d ", socket->pid);
		print_text(isotop_snapshot_process(snapshot, owner)->name);
	} else {
		printf("(owner not known)");
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	char *end = NULL;
	long port = argc == 2 ? strtol(argv[1], &end, 10) : 0;

	if (port < 1 || port > 65535 || *end) {
		fputs("usage: who_listens PORT\n", stderr);
		return 2;
	}

	struct isotop_collector *collector = collector_for("sockets");
	struct isotop_snapshot *snapshot;
	const struct isotop_socket *socket;
	bool found = false;

	check(isotop_collector_settle(collector, 0, 10000, &snapshot), "snapshot");
	for (size_t i = 0; (socket = isotop_snapshot_socket(snapshot, i)); i++) {
		/* A UDP server's socket is bound, but not connected. */
		if (socket->local_port == (uint32_t)port &&
		    (strcmp(socket->state, "listen") == 0 ||
		     strcmp(socket->state, "unconnected") == 0)) {
			print_listener(snapshot, socket);
			found = true;
		}
	}
	warn_of_gaps(snapshot, "sockets");

	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
	return found ? 0 : 1;
}
