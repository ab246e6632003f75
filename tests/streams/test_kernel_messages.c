/* Messages of kernels other than this one, and malformed ones. */
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>

#include "streams/taskstats.h"
#include "support/support.h"

/* The start of struct taskstats in every version but 15, which Linux 6.14's header describes. */
struct unshifted_taskstats {
	uint16_t version;
	uint8_t exit_code_flag_and_nice[14];
	uint64_t delays[6];
	uint64_t cpu_run_real_total;
	uint64_t cpu_run_virtual_total;
	char ac_comm[32];
	uint8_t scheduling[8];
	uint32_t ac_uid, ac_gid, ac_pid, ac_ppid, ac_btime, padding;
	uint64_t ac_etime, ac_utime, ac_stime, ac_minflt, ac_majflt;
	uint64_t coremem, virtmem, hiwater_rss, hiwater_vm;
	uint64_t read_char, write_char, read_syscalls, write_syscalls;
	uint64_t read_bytes, write_bytes;
};

static _Alignas(8) char storage[2048];

/* `gap` bytes go in ahead of all that is read. Returns the length of the payload. */
static size_t build_record(uint16_t version, size_t size, size_t gap, bool padded)
{
	const struct unshifted_taskstats stats = { .version = version,
						   .cpu_run_virtual_total = 1500000,
						   .ac_comm = "a-name-of-15-chs",
						   .ac_pid = 77,
						   .ac_etime = 9,
						   .hiwater_rss = 3,
						   .read_bytes = 4096,
						   .write_bytes = 8192 };
	size_t head = offsetof(struct unshifted_taskstats, cpu_run_real_total);
	struct nlmsghdr *message = mnl_nlmsg_put_header(storage);
	char body[1024];

	memset(body, 0xee, sizeof(body));
	memcpy(body, &stats, head);
	memcpy(body + head + gap, (const char *)&stats + head, sizeof(stats) - head);
	mnl_nlmsg_put_extra_header(message, sizeof(struct genlmsghdr));

	struct nlattr *nest = mnl_attr_nest_start(message, TASKSTATS_TYPE_AGGR_PID);

	mnl_attr_put_u32(message, TASKSTATS_TYPE_PID, 77);
	if (padded)
		mnl_attr_put(message, TASKSTATS_TYPE_NULL, 0, "");
	mnl_attr_put(message, TASKSTATS_TYPE_STATS, size, body);
	mnl_attr_nest_end(message, nest);
	return mnl_nlmsg_get_payload_len(message);
}

static void records_are_decoded_by_version(void **state)
{
	static const struct {
		uint16_t version;
		size_t size;
		size_t gap;
	} kernels[] = {
		{ 10, 352, 0 }, { 13, 416, 0 }, { 15, 560, 48 }, { 16, 560, 0 }, { 17, 688, 0 }
	};

	for (size_t i = 0; i < 2 * COUNT_OF(kernels); i++) {
		struct task_record record;
		size_t length = build_record(kernels[i / 2].version, kernels[i / 2].size,
					     kernels[i / 2].gap, i % 2);

		require(taskstats_parse(storage + MNL_NLMSG_HDRLEN, length, &record));
		assert_int_equal(record.tid, 77);
		assert_string_equal(record.name, "a-name-of-15-ch");
		assert_int_equal(record.cpu_ns, 1500000);
		assert_int_equal(record.lifetime_ns, 9000);
		assert_int_equal(record.peak_rss_bytes, 3072);
		assert_int_equal(record.read_bytes, 4096);
		assert_int_equal(record.write_bytes, 8192);
	}
}

static void moved_and_short_records_are_refused(void **state)
{
	const char *payload = storage + MNL_NLMSG_HDRLEN;
	struct task_record record;

	assert_false(taskstats_parse(payload, build_record(99, 700, 16, false), &record));
	assert_false(taskstats_parse(payload, build_record(13, 200, 0, false), &record));
	assert_false(taskstats_parse(payload, build_record(15, 280, 48, false), &record));
	for (size_t length = build_record(13, 416, 0, false); length-- > 0;)
		assert_false(taskstats_parse(payload, length, &record));
}

static void notices_are_checked(void **state)
{
	struct cn_msg header = { .id = { CN_IDX_PROC, CN_VAL_PROC } };
	struct proc_event event = { .what = PROC_EVENT_COMM,
				    .event_data.comm = { .process_pid = 8, .process_tgid = 7 } };
	size_t length = sizeof(header) + sizeof(event);
	struct notice notice;

	memset(event.event_data.comm.comm, 'x', sizeof(event.event_data.comm.comm));
	memcpy(mempcpy(storage, &header, sizeof(header)), &event, sizeof(event));
	require(connector_parse(storage, length, &notice));
	assert_int_equal(notice.tid, 8);
	assert_int_equal(notice.pid, 7);
	assert_int_equal(strlen(notice.name), 15);
	assert_false(connector_parse(storage, length - 1, &notice));
	header.id.idx++;
	memcpy(storage, &header, sizeof(header));
	assert_false(connector_parse(storage, length, &notice));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_are_decoded_by_version),
		TEST(moved_and_short_records_are_refused),
		TEST(notices_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
