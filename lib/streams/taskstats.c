#include "streams/taskstats.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <stdio.h>

#include "os/file.h"

#define MOST_EARLY_RECORDS 32768

/* Version 15 (Linux 6.14) alone has six more numbers ahead of those that are read here. */
#define SHIFTED_VERSION 15
#define SHIFT_BYTES (6 * sizeof(uint64_t))

/* The stretch of struct taskstats that is read. Other versions only append to it. */
#define FIRST_BYTE offsetof(struct taskstats, cpu_run_real_total)
#define END_BYTE offsetof(struct taskstats, cancelled_write_bytes)

/* Copied, as an attribute is aligned to 4 bytes only. */
static bool copy_stats(const char *bytes, size_t length, struct taskstats *stats)
{
	if (length < END_BYTE)
		return false;
	memcpy(&stats->version, bytes, sizeof(stats->version));

	size_t shift = stats->version == SHIFTED_VERSION ? SHIFT_BYTES : 0;

	if (length < END_BYTE + shift)
		return false;
	memcpy((char *)stats + FIRST_BYTE, bytes + FIRST_BYTE + shift, END_BYTE - FIRST_BYTE);
	return true;
}

bool taskstats_parse(const void *bytes, size_t length, struct task_record *record)
{
	size_t task_length;
	size_t tid_length;
	size_t body_length;
	const void *task =
		netlink_find(bytes, length, GENL_HDRLEN, TASKSTATS_TYPE_AGGR_PID, &task_length);
	const uint32_t *tid = netlink_find(task, task_length, 0, TASKSTATS_TYPE_PID, &tid_length);
	const char *body = netlink_find(task, task_length, 0, TASKSTATS_TYPE_STATS, &body_length);
	struct taskstats stats = { 0 };

	if (tid_length != sizeof(*tid) || !copy_stats(body, body_length, &stats))
		return false;

	/* The scheduler's count is exact, but needs a kernel built with delay accounting. */
	uint64_t ticked_ns = (stats.ac_utime + stats.ac_stime) * 1000;

	*record = (struct task_record){
		.tid = (int32_t)stats.ac_pid,
		.lifetime_ns = stats.ac_etime * 1000,
		.cpu_ns = stats.cpu_run_virtual_total ? stats.cpu_run_virtual_total : ticked_ns,
		.peak_rss_bytes = stats.hiwater_rss * 1024,
		.read_bytes = stats.read_bytes,
		.write_bytes = stats.write_bytes,
	};
	memcpy(record->name, stats.ac_comm, TASK_NAME_SIZE - 1);
	/* The tid is there twice, which gives away a layout that has moved. */
	return stats.ac_pid == *tid;
}

static bool parse_message(const struct nlmsghdr *message, struct task_record *record)
{
	return taskstats_parse(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message),
			       record);
}

static struct nlmsghdr *compose(struct taskstats_feed *feed, uint16_t family, uint8_t command)
{
	struct nlmsghdr *message = listener_compose(&feed->listener, family, NLM_F_REQUEST);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->cmd = command;
	header->version = TASKSTATS_GENL_VERSION;
	return message;
}

/* The answer and the acknowledgement are there when the send returns. */
static int ask(struct taskstats_feed *feed, netlink_visit visit)
{
	struct nlmsghdr *request = (void *)feed->listener.message;

	request->nlmsg_flags |= NLM_F_ACK;
	return netlink_dump(feed->listener.socket, request, visit, feed);
}

static int take_family(const struct nlmsghdr *answer, void *feed)
{
	size_t length;
	const uint16_t *id = netlink_attribute(answer, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID, &length);

	if (length != sizeof(*id))
		return -EPROTO;
	((struct taskstats_feed *)feed)->family = *id;
	return 0;
}

static int find_family(struct taskstats_feed *feed)
{
	mnl_attr_put_strz(compose(feed, GENL_ID_CTRL, CTRL_CMD_GETFAMILY), CTRL_ATTR_FAMILY_NAME,
			  TASKSTATS_GENL_NAME);
	return ask(feed, take_family);
}

static int check_record(const struct nlmsghdr *message, void *feed)
{
	struct task_record record;

	return parse_message(message, &record) ? 0 : -EPROTO;
}

static int check_layout(struct taskstats_feed *feed)
{
	mnl_attr_put_u32(compose(feed, feed->family, TASKSTATS_CMD_GET), TASKSTATS_CMD_ATTR_PID,
			 (uint32_t)gettid());
	return ask(feed, check_record);
}

/* For every CPU that could ever come online. */
static int register_cpus(struct taskstats_feed *feed)
{
	CLEANUP(buffer_free) struct buffer possible = { 0 };

	if (file_read(AT_FDCWD, "/sys/devices/system/cpu/possible", &possible) == 0)
		snprintf(feed->cpus, sizeof(feed->cpus), "%.*s", (int)strcspn(possible.text, "\n"),
			 possible.text);
	else
		snprintf(feed->cpus, sizeof(feed->cpus), "0-%ld",
			 sysconf(_SC_NPROCESSORS_CONF) - 1);
	mnl_attr_put_strz(compose(feed, feed->family, TASKSTATS_CMD_GET),
			  TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, feed->cpus);

	int error = ask(feed, check_record);

	/* Only records can have filled the buffer, so it has worked. */
	return error == -ENOBUFS ? 0 : error;
}

int taskstats_open(struct taskstats_feed *feed, int buffer_bytes)
{
	int error = listener_open(&feed->listener, NETLINK_GENERIC, 0, buffer_bytes);

	feed->early = MAP(int32_t, struct task_record);
	if (!error)
		error = find_family(feed);
	if (!error)
		error = check_layout(feed);
	if (!error)
		error = register_cpus(feed);
	if (error)
		taskstats_close(feed);
	return error;
}

void taskstats_close(struct taskstats_feed *feed)
{
	/* Or else the records would go to the next socket that gets our port. */
	if (*feed->cpus) {
		mnl_attr_put_strz(compose(feed, feed->family, TASKSTATS_CMD_GET),
				  TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK, feed->cpus);
		listener_send(&feed->listener);
	}
	*feed->cpus = '\0';
	netlink_close(&feed->listener.socket);
	map_free(&feed->early);
}

bool taskstats_take(struct taskstats_feed *feed, int32_t tid, struct task_record *record)
{
	struct task_record *early = map_find(&feed->early, &tid);

	if (early) {
		*record = *early;
		map_remove(&feed->early, &tid);
		return true;
	}
	for (const struct nlmsghdr *message; (message = listener_next(&feed->listener));) {
		if (!parse_message(message, record))
			continue;
		record->received_ns = isotop_now_ns();
		if (record->tid == tid)
			return true;
		if (feed->early.count == MOST_EARLY_RECORDS) {
			map_free(&feed->early);
			break;
		}
		early = map_insert(&feed->early, &record->tid);
		if (early)
			*early = *record;
	}
	return false;
}

void taskstats_forget(struct taskstats_feed *feed, int32_t tid, int64_t time_ns)
{
	const struct task_record *early = map_find(&feed->early, &tid);

	if (early && early->received_ns < time_ns)
		map_remove(&feed->early, &tid);
}

void taskstats_discard(struct taskstats_feed *feed)
{
	for (int i = 0; i < MOST_EARLY_RECORDS && listener_next(&feed->listener); i++)
		continue;
	map_free(&feed->early);
}
