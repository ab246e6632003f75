/*
 * The input is all that the kernel says to taskstats and to the proc connector, from the first
 * request on. Each datagram follows its length, in two bytes. Nothing reaches the real kernel.
 */
#include "fuzz.h"
#include "streams/taskstats.h"

#define BUFFER_BYTES 4096
#define THREADS 8

/* In place of a length. */
#define OVERFLOW_MARK UINT16_MAX

WRAPPED(mnl_socket_bind);
WRAPPED(mnl_socket_sendto);
WRAPPED(mnl_socket_recvfrom);

/* What is yet to be received. NULL in the other targets. */
static struct input *kernel;

int __wrap_mnl_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t port)
{
	return kernel ? 0 : __real_mnl_socket_bind(socket, groups, port);
}

ssize_t __wrap_mnl_socket_sendto(const struct mnl_socket *socket, const void *bytes, size_t length)
{
	return kernel ? (ssize_t)length : __real_mnl_socket_sendto(socket, bytes, length);
}

static const char *take(size_t length)
{
	kernel->bytes += length;
	kernel->length -= length;
	return kernel->bytes - length;
}

static ssize_t refuse(int error)
{
	errno = error;
	return -1;
}

ssize_t __wrap_mnl_socket_recvfrom(const struct mnl_socket *socket, void *out, size_t room)
{
	uint16_t announced;

	if (!kernel)
		return __real_mnl_socket_recvfrom(socket, out, room);
	if (kernel->length < sizeof(announced))
		return refuse(EAGAIN);
	memcpy(&announced, take(sizeof(announced)), sizeof(announced));
	if (announced == OVERFLOW_MARK)
		return refuse(ENOBUFS);

	size_t length = LEAST(announced, kernel->length);

	memcpy(out, take(length), LEAST(length, room));
	return length > room ? refuse(ENOSPC) : (ssize_t)length;
}

/* From the highest tid down, so that records come before they are asked for. */
static bool follow_taskstats(struct input input)
{
	struct taskstats_feed feed = { 0 };
	struct task_record record;
	size_t records = 0;

	kernel = &input;

	int error = taskstats_open(&feed, BUFFER_BYTES);

	check(error <= 0 && !feed.listener.socket == (error < 0));
	for (int32_t tid = THREADS; !error && tid > 0; tid--) {
		if (!taskstats_take(&feed, tid, &record))
			continue;
		check(record.tid == tid && memchr(record.name, '\0', sizeof(record.name)));
		records++;
	}
	if (!error)
		taskstats_close(&feed);
	kernel = NULL;
	return records > 0;
}

static bool follow_connector(struct input input)
{
	struct connector connector = { 0 };
	struct notice notice;
	size_t notices = 0;

	kernel = &input;

	int error = connector_open(&connector, BUFFER_BYTES);

	if (!error)
		error = connector_subscribe(&connector);
	check(error <= 0);
	for (; !error && connector_next(&connector, &notice); notices++)
		check(memchr(notice.name, '\0', sizeof(notice.name)));
	connector_close(&connector);
	kernel = NULL;
	return notices > 0;
}

bool fuzz_task_feeds(struct input input)
{
	bool has_records = follow_taskstats(input);

	return follow_connector(input) || has_records;
}
