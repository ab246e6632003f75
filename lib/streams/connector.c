#include "streams/connector.h"

#include <linux/cn_proc.h>
#include <linux/connector.h>

#include <isotop/types.h>

/* Far more than can arrive between the bind and our acknowledgement. */
#define MOST_BEFORE_ACK 32768
#define MOST_REQUESTS 8

/* 146 years of uptime. Below this, times can be subtracted and shifted with no overflow. */
#define LATEST_NS (INT64_MAX / 2)
#define LARGEST_ERRNO 4095

static bool describe(const struct proc_event *event, struct notice *notice)
{
	/* All but a fork and an ack begin with the same two members. */
	notice->tid = event->event_data.exec.process_pid;
	notice->pid = event->event_data.exec.process_tgid;
	switch (event->what) {
	case PROC_EVENT_NONE:
		notice->kind = NOTICE_ACK;
		notice->status = event->event_data.ack.err;
		return true;
	case PROC_EVENT_FORK:
		notice->kind = NOTICE_FORK;
		notice->tid = event->event_data.fork.child_pid;
		notice->pid = event->event_data.fork.child_tgid;
		notice->ppid = event->event_data.fork.parent_tgid;
		return true;
	case PROC_EVENT_EXEC:
		notice->kind = NOTICE_EXEC;
		return true;
	case PROC_EVENT_COMM:
		notice->kind = NOTICE_RENAME;
		memcpy(notice->name, event->event_data.comm.comm, TASK_NAME_SIZE - 1);
		return true;
	case PROC_EVENT_EXIT:
		notice->kind = NOTICE_EXIT;
		notice->ppid = event->event_data.exit.parent_tgid;
		notice->status = event->event_data.exit.exit_code;
		return true;
	default:
		return false;
	}
}

bool connector_parse(const void *bytes, size_t length, struct notice *notice)
{
	struct cn_msg header;
	struct proc_event event;

	if (length < sizeof(header) + sizeof(event))
		return false;
	/* Copied, as the header's 20 bytes leave the event misaligned. */
	memcpy(&header, bytes, sizeof(header));
	memcpy(&event, (const char *)bytes + sizeof(header), sizeof(event));
	*notice = (struct notice){ .time_ns = (int64_t)event.timestamp_ns, .ack = header.ack };
	return header.id.idx == CN_IDX_PROC && header.id.val == CN_VAL_PROC &&
	       event.timestamp_ns < LATEST_NS && describe(&event, notice);
}

bool connector_next(struct connector *connector, struct notice *notice)
{
	for (const struct nlmsghdr *message; (message = listener_next(&connector->listener));) {
		if (connector_parse(mnl_nlmsg_get_payload(message),
				    mnl_nlmsg_get_payload_len(message), notice)) {
			notice->time_ns += connector->clock_offset_ns;
			return true;
		}
	}
	return false;
}

/* Every listener gets every acknowledgement, so the request is numbered with our port. */
static int request(struct listener *listener, uint32_t operation)
{
	struct nlmsghdr *message = listener_compose(listener, NLMSG_DONE, 0);
	struct cn_msg *header =
		mnl_nlmsg_put_extra_header(message, sizeof(*header) + sizeof(operation));

	header->id = (struct cb_id){ CN_IDX_PROC, CN_VAL_PROC };
	header->ack = mnl_socket_get_portid(listener->socket);
	header->len = sizeof(operation);
	memcpy(header->data, &operation, sizeof(operation));
	return listener_send(listener);
}

/*
 * The kernel answers before the send returns. From another pid or user namespace it ignores the
 * request, and yet passes on the events that others have asked for, with pids that are not ours.
 */
static int find_ack(struct connector *connector, struct notice *ack)
{
	uint32_t number = mnl_socket_get_portid(connector->listener.socket) + 1;

	for (int i = 0; i < MOST_BEFORE_ACK && connector_next(connector, ack); i++) {
		if (ack->kind == NOTICE_ACK && ack->ack == number)
			return ack->status <= LARGEST_ERRNO ? -(int)ack->status : -EPROTO;
	}
	return listener_take_drops(&connector->listener) ? -ENOBUFS : -ECONNREFUSED;
}

int connector_open(struct connector *connector, int buffer_bytes)
{
	return listener_open(&connector->listener, NETLINK_CONNECTOR, CN_IDX_PROC, buffer_bytes);
}

static int ask_to_listen(struct connector *connector)
{
	struct notice ack;
	int64_t before_ns = isotop_now_ns();
	int error = request(&connector->listener, PROC_CN_MCAST_LISTEN);
	int64_t after_ns = isotop_now_ns();

	if (error)
		return error;
	connector->requests++;
	error = find_ack(connector, &ack);
	/* The kernel's stamps know no time namespace. Erring late keeps a fork after its start. */
	if (!error && (ack.time_ns < before_ns || ack.time_ns > after_ns))
		connector->clock_offset_ns = after_ns - ack.time_ns;
	return error;
}

int connector_subscribe(struct connector *connector)
{
	int error = -ENOBUFS;

	/* Others' events can crowd the answer out. Looking for it has emptied the buffer. */
	for (int tries = 0; error == -ENOBUFS && tries < MOST_REQUESTS; tries++)
		error = ask_to_listen(connector);
	return error;
}

void connector_close(struct connector *connector)
{
	/* Older kernels count requests, not sockets: one too many would silence other listeners. */
	for (; connector->requests; connector->requests--)
		request(&connector->listener, PROC_CN_MCAST_IGNORE);
	netlink_close(&connector->listener.socket);
}
