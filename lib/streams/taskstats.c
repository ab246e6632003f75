#include "streams/taskstats.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <stdio.h>

#include "os/file.h"
#include "os/taskstats_request.h"

#define MOST_EARLY_RECORDS 32768

/* The shifted version has six more numbers ahead of those that are read here. */
#define SHIFT_BYTES (6 * sizeof(uint64_t))

/*
 * Where struct taskstats has what is read here, on every machine. The header is no guide, as that
 * of Linux 6.14 describes the shifted record. Other versions only append.
 */
enum {
	CPU_RUN_VIRTUAL_TOTAL_AT = 72,
	AC_COMM_AT = 80,
	AC_PID_AT = 128,
	AC_ETIME_AT = 144,
	AC_UTIME_AT = 152,
	AC_STIME_AT = 160,
	HIWATER_RSS_AT = 200,
	READ_BYTES_AT = 248,
	WRITE_BYTES_AT = 256,
	END_AT = 264,
};

/* Copied, as an attribute is aligned to 4 bytes only. */
static uint64_t number_at(const char *stats, size_t offset)
{
	uint64_t number;

	memcpy(&number, stats + offset, sizeof(number));
	return number;
}

/* The address from which the offsets count, or NULL if the record is too short. */
static const char *find_stats(const char *body, size_t length)
{
	uint16_t version;

	if (length < END_AT)
		return NULL;
	memcpy(&version, body, sizeof(version));

	size_t shift = version == TASKSTATS_SHIFTED_VERSION ? SHIFT_BYTES : 0;

	return length < END_AT + shift ? NULL : body + shift;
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
	const char *stats = find_stats(body, body_length);

	if (tid_length != sizeof(*tid) || !stats)
		return false;

	/* The scheduler's count is exact, but needs a kernel built with delay accounting. */
	uint64_t exact_ns = number_at(stats, CPU_RUN_VIRTUAL_TOTAL_AT);
	uint64_t ticked_ns = (number_at(stats, AC_UTIME_AT) + number_at(stats, AC_STIME_AT)) * 1000;

	*record = (struct task_record){
		.lifetime_ns = number_at(stats, AC_ETIME_AT) * 1000,
		.cpu_ns = exact_ns ? exact_ns : ticked_ns,
		.peak_rss_bytes = number_at(stats, HIWATER_RSS_AT) * 1024,
		.read_bytes = number_at(stats, READ_BYTES_AT),
		.write_bytes = number_at(stats, WRITE_BYTES_AT),
	};
	memcpy(&record->tid, stats + AC_PID_AT, sizeof(record->tid));
	memcpy(record->name, stats + AC_COMM_AT, TASK_NAME_SIZE - 1);
	/* The tid is there twice, which gives away a layout that has moved. */
	return (uint32_t)record->tid == *tid;
}

static bool parse_message(const struct nlmsghdr *message, struct task_record *record)
{
	return taskstats_parse(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message),
			       record);
}

static struct nlmsghdr *compose(struct taskstats_feed *feed)
{
	return taskstats_compose(feed->listener.message, sizeof(feed->listener.message),
				 feed->family);
}

/* The answer and the acknowledgement are there when the send returns. */
static int ask(struct taskstats_feed *feed, netlink_visit visit)
{
	return netlink_dump(feed->listener.socket, (void *)feed->listener.message, visit, feed);
}

static int check_record(const struct nlmsghdr *message, void *feed)
{
	struct task_record record;

	return parse_message(message, &record) ? 0 : -EPROTO;
}

static int check_layout(struct taskstats_feed *feed)
{
	mnl_attr_put_u32(compose(feed), TASKSTATS_CMD_ATTR_PID, (uint32_t)gettid());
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
	mnl_attr_put_strz(compose(feed), TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, feed->cpus);

	int error = ask(feed, check_record);

	/* Only records can have filled the buffer, so it has worked. */
	return error == -ENOBUFS ? 0 : error;
}

int taskstats_open(struct taskstats_feed *feed, int buffer_bytes)
{
	int error = listener_open(&feed->listener, NETLINK_GENERIC, 0, buffer_bytes);

	feed->early = MAP(int32_t, struct task_record);
	if (!error)
		error = taskstats_find_family(feed->listener.socket, &feed->family);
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
		mnl_attr_put_strz(compose(feed), TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK, feed->cpus);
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
