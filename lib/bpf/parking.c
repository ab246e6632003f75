#include "bpf/parking.h"

#include <sys/socket.h>

#include "os/file.h"

/* A message is one byte, so that the offset of a peek counts messages. */
struct message {
	struct msghdr header;
	struct iovec data;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
};

static void prepare(struct message *message, size_t descriptors)
{
	*message = (struct message){ .data = { &message->byte, 1 } };
	message->header.msg_iov = &message->data;
	message->header.msg_iovlen = 1;
	message->header.msg_control = message->control;
	message->header.msg_controllen = CMSG_LEN(descriptors * sizeof(int));
}

static int send_pair(int sender, int program, int link)
{
	const int pair[] = { program, link };
	struct message message;

	prepare(&message, COUNT_OF(pair));

	struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);

	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(pair));
	memcpy(CMSG_DATA(rights), pair, sizeof(pair));
	return sendmsg(sender, &message.header, MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

int parking_open(int *programs, int *links, size_t count)
{
	int ends[2];
	int error = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return last_error();
	for (size_t i = 0; !error && i < count; i++) {
		if (links[i] < 0)
			continue;
		error = send_pair(ends[0], programs[i], links[i]);
		close(programs[i]);
		close(links[i]);
		programs[i] = links[i] = -1;
	}
	close(ends[0]);
	if (error)
		close(ends[1]);
	return error ? error : ends[1];
}

int parking_copy_program(int parking, int nth)
{
	struct message message;
	int program;

	/* With room for one descriptor, the link is not copied. */
	prepare(&message, 1);
	if (setsockopt(parking, SOL_SOCKET, SO_PEEK_OFF, &nth, sizeof(nth)) < 0 ||
	    recvmsg(parking, &message.header, MSG_PEEK | MSG_CMSG_CLOEXEC) < 0)
		return last_error();

	const struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);

	/* The kernel leaves out a descriptor for which the process has no room. */
	if (!rights)
		return -EMFILE;
	memcpy(&program, CMSG_DATA(rights), sizeof(program));
	return program;
}
