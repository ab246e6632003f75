#include "os/netlink.h"

#include <sched.h>

#include "os/thread.h"

/* The most that the kernel puts into one datagram of a dump. */
#define DATAGRAM_BYTES 32768

struct errand {
	int namespace_fd;
	int family;
	struct mnl_socket **out;
	int error;
};

int netlink_open(int family, struct mnl_socket **out)
{
	*out = mnl_socket_open2(family, SOCK_CLOEXEC);
	return *out ? 0 : last_error();
}

static void open_inside(void *argument)
{
	struct errand *errand = argument;

	if (setns(errand->namespace_fd, CLONE_NEWNET) < 0)
		errand->error = last_error();
	else
		errand->error = netlink_open(errand->family, errand->out);
}

/* A thread that has entered a namespace may lack the right to come back, so it is thrown away. */
int netlink_open_in(int namespace_fd, int family, struct mnl_socket **out)
{
	struct errand errand = { namespace_fd, family, out, 0 };
	struct thread *thread;
	int error = thread_start("isotop-netns", open_inside, &errand, &thread);

	if (error)
		return error;
	thread_finish(thread, NO_DEADLINE);
	return errand.error;
}

void netlink_close(struct mnl_socket **socket)
{
	if (*socket)
		mnl_socket_close(*socket);
	*socket = NULL;
}

/* A dump that fails once begun says so inside NLMSG_DONE, which mnl_cb_run() takes for success. */
static int final_result(const struct nlmsghdr *message)
{
	int error = message->nlmsg_type == NLMSG_DONE ? 0 : -EBADMSG;

	if (mnl_nlmsg_get_payload_len(message) >= sizeof(error))
		memcpy(&error, mnl_nlmsg_get_payload(message), sizeof(error));
	return LEAST(error, 0);
}

bool netlink_message_fits(const struct nlmsghdr *message, size_t length)
{
	return length >= sizeof(*message) && message->nlmsg_len >= sizeof(*message) &&
	       message->nlmsg_len <= length;
}

int netlink_parse(const void *bytes, size_t length, uint32_t sequence, netlink_visit visit,
		  void *data)
{
	for (size_t at = 0; at < length;) {
		const struct nlmsghdr *message = (const void *)((const char *)bytes + at);

		if (!netlink_message_fits(message, length - at))
			return -EBADMSG;
		at += MNL_ALIGN(message->nlmsg_len);
		if (message->nlmsg_seq != sequence)
			continue;
		/* The list changed under the dump, which may have skipped entries. */
		if (message->nlmsg_flags & NLM_F_DUMP_INTR)
			return -EAGAIN;
		if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
			return final_result(message);

		int error = message->nlmsg_type >= NLMSG_MIN_TYPE ? visit(message, data) : 0;

		if (error)
			return error;
	}
	return 1;
}

int netlink_dump(struct mnl_socket *socket, const struct nlmsghdr *request, netlink_visit visit,
		 void *data)
{
	_Alignas(8) char datagram[DATAGRAM_BYTES];
	int result = 1;

	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return last_error();
	while (result > 0) {
		ssize_t length =
			TEMP_FAILURE_RETRY(mnl_socket_recvfrom(socket, datagram, sizeof(datagram)));

		if (length <= 0)
			return length ? last_error() : -EBADMSG;
		result = netlink_parse(datagram, (size_t)length, request->nlmsg_seq, visit, data);
	}
	/* The socket takes no other dump until this one has been read to its end. */
	if (result < 0 && result != -ECANCELED &&
	    (request->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP) {
		while (recv(mnl_socket_get_fd(socket), datagram, sizeof(datagram), MSG_DONTWAIT) >
		       0)
			continue;
	}
	return result;
}

const void *netlink_find(const void *bytes, size_t size, size_t header_size, uint16_t type,
			 size_t *length)
{
	const struct nlattr *attribute;

	*length = 0;
	for (size_t at = MNL_ALIGN(header_size); at < size; at += MNL_ALIGN(attribute->nla_len)) {
		attribute = (const void *)((const char *)bytes + at);
		if (!mnl_attr_ok(attribute, (int)(size - at)))
			break;
		if (mnl_attr_get_type(attribute) == type) {
			*length = mnl_attr_get_payload_len(attribute);
			return mnl_attr_get_payload(attribute);
		}
	}
	return NULL;
}

const void *netlink_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type,
			      size_t *length)
{
	return netlink_find(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message),
			    header_size, type, length);
}
