#include "os/netlink.h"

#include <sched.h>
#include <semaphore.h>

#include "os/thread.h"

/* The most that the kernel puts into one datagram of a dump. */
#define DATAGRAM_BYTES 32768

/* The caller and the thread take turns, so the request and its answer need no lock. */
struct netlink_opener {
	struct thread *thread;
	sem_t asked;
	sem_t answered;
	int namespace_fd;
	int family;
	struct mnl_socket **out; /* NULL ends the thread. */
	int error;
};

int netlink_open(int family, struct mnl_socket **out)
{
	*out = mnl_socket_open2(family, SOCK_CLOEXEC);
	return *out ? 0 : last_error();
}

static void run_opener(void *argument)
{
	struct netlink_opener *opener = argument;

	while (TEMP_FAILURE_RETRY(sem_wait(&opener->asked)) == 0 && opener->out) {
		if (setns(opener->namespace_fd, CLONE_NEWNET) < 0)
			opener->error = last_error();
		else
			opener->error = netlink_open(opener->family, opener->out);
		sem_post(&opener->answered);
	}
}

void netlink_opener_end(struct netlink_opener **opener)
{
	struct netlink_opener *ended = *opener;

	if (!ended)
		return;
	ended->out = NULL;
	sem_post(&ended->asked);
	if (ended->thread)
		thread_finish(ended->thread, NO_DEADLINE);
	sem_destroy(&ended->asked);
	sem_destroy(&ended->answered);
	free(ended);
	*opener = NULL;
}

static int start_opener(struct netlink_opener **out)
{
	struct netlink_opener *opener = *out = calloc(1, sizeof(*opener));

	if (!opener)
		return -ENOMEM;
	sem_init(&opener->asked, 0, 0);
	sem_init(&opener->answered, 0, 0);

	int error = thread_start("isotop-netns", run_opener, opener, &opener->thread);

	if (error)
		netlink_opener_end(out);
	return error;
}

int netlink_opener_open(struct netlink_opener **opener, int namespace_fd, int family,
			struct mnl_socket **out)
{
	int error = *opener ? 0 : start_opener(opener);

	if (error)
		return error;
	(*opener)->namespace_fd = namespace_fd;
	(*opener)->family = family;
	(*opener)->out = out;
	sem_post(&(*opener)->asked);
	while (sem_wait(&(*opener)->answered) < 0)
		continue;
	return (*opener)->error;
}

int netlink_open_in(int namespace_fd, int family, struct mnl_socket **out)
{
	CLEANUP(netlink_opener_end) struct netlink_opener *opener = NULL;

	return netlink_opener_open(&opener, namespace_fd, family, out);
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
