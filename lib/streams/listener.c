#include "streams/listener.h"

#include <fcntl.h>
#include <linux/sock_diag.h>

int listener_open(struct listener *listener, int bus, unsigned groups, int buffer_bytes)
{
	int error = netlink_open(bus, &listener->socket);

	if (error)
		return error;

	int fd = mnl_socket_get_fd(listener->socket);

	if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return last_error();
	/* Without CAP_NET_ADMIN, net.core.rmem_max is the limit. */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer_bytes, sizeof(buffer_bytes)) < 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof(buffer_bytes));
	return mnl_socket_bind(listener->socket, groups, MNL_SOCKET_AUTOPID) < 0 ? last_error() : 0;
}

struct nlmsghdr *listener_compose(struct listener *listener, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *message =
		mnl_nlmsg_put_header(memset(listener->message, 0, sizeof(listener->message)));

	message->nlmsg_type = type;
	message->nlmsg_flags = flags;
	return message;
}

int listener_send(struct listener *listener)
{
	const struct nlmsghdr *message = (const void *)listener->message;

	if (mnl_socket_sendto(listener->socket, message, message->nlmsg_len) < 0)
		return last_error();
	return 0;
}

const struct nlmsghdr *listener_next(struct listener *listener)
{
	const struct nlmsghdr *message = (const void *)listener->message;

	while (listener->socket) {
		ssize_t length = mnl_socket_recvfrom(listener->socket, listener->message,
						     sizeof(listener->message));

		if (length > 0 && netlink_message_fits(message, (size_t)length))
			return message;
		/* ENOBUFS is told once, ahead of the messages that did fit. */
		if (length < 0 && errno != ENOBUFS && errno != ENOSPC)
			break;
	}
	return NULL;
}

uint32_t listener_take_drops(struct listener *listener)
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 };
	socklen_t size = sizeof(memory);
	uint32_t before = listener->drops;

	if (listener->socket && getsockopt(mnl_socket_get_fd(listener->socket), SOL_SOCKET,
					   SO_MEMINFO, memory, &size) == 0)
		listener->drops = memory[SK_MEMINFO_DROPS];
	return listener->drops - before;
}
