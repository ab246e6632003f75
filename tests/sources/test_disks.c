/* On written files. test_machine_against_peers.py has the real devices. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "os/clock.h"
#include "support/written_proc.h"
#include "util/rate.h"

static const struct isotop_disk *disk(const struct isotop_snapshot *snapshot, const char *name)
{
	for (size_t i = 0;; i++) {
		const struct isotop_disk *row = isotop_snapshot_disk(snapshot, i);

		require(row);
		if (strcmp(row->name, name) == 0)
			return row;
	}
}

static struct isotop_snapshot *after_writing(struct isotop_collector *collector, const char *text)
{
	scratch_write("diskstats", "%s", text);
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return refreshed(collector);
}

static struct isotop_collector *on_written_files(void)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write("diskstats", "%s", "");
	scratch_write("class/block/.keep", "%s", "");
	return WRITTEN_COLLECTOR("demand=disks");
}

static void add_device(const char *path, const char *number, const char *lower)
{
	const char *slash = strchr(path, '/');

	scratch_write(test_format("devices/%s/dev", path), "%s\n", number);
	scratch_write(test_format("devices/%s/size", path), "100\n");
	if (slash)
		scratch_write(test_format("devices/%s/partition", path), "1\n");
	assert_ok(symlink(scratch_path("devices/%s", path),
			  scratch_path("class/block/%s", slash ? slash + 1 : path)));
	if (!lower)
		return;
	assert_ok(mkdir(scratch_path("devices/%s/slaves", path), 0755));
	assert_ok(symlink(scratch_path("devices/%s", lower),
			  scratch_path("devices/%s/slaves/lower", path)));
}

static void short_lines_parse_and_a_malformed_one_costs_its_row(void **state)
{
	struct isotop_snapshot *snapshot =
		after_writing(on_written_files(),
			      "   8  0 sda 1 2 3 4000 5 6 7 8000 9 10000 11 12 13 14 15 16 17 18\n"
			      "   8 16 sdb 1 2 three 4 5 6 7 8 9 10 11\n"
			      "   8 32 sdc 1 2 3 4 5 6 7 8 9 10 11\n"
			      "   8 33 sdc1 21 22 23 24\n"
			      "   8 48 sdd 1 2 3 4 5 6\n");
	const struct isotop_disk *whole = disk(snapshot, "sda");

	assert_int_equal(isotop_snapshot_disk_count(snapshot), 3);
	assert_contains(status_of(snapshot, "disks")->reason, "malformed");
	assert_int_equal(whole->read_bytes, 3 * 512);
	assert_int_equal(whole->write_bytes, 7 * 512);
	assert_int_equal(whole->in_flight, 9);
	assert_int_equal(whole->discard_bytes, 14 * 512);
	assert_int_equal(whole->flush_operations, 16);
	assert_true(whole->read_seconds == 4 && whole->write_seconds == 8 &&
		    whole->busy_seconds == 10);
	assert_state(whole->size_state, "unsupported");
	assert_state(disk(snapshot, "sdc")->queue_state, "known");
	assert_state(disk(snapshot, "sdc")->discard_state, "unsupported");
	assert_int_equal(disk(snapshot, "sdc1")->read_bytes, 22 * 512);
	assert_int_equal(disk(snapshot, "sdc1")->write_operations, 23);
	assert_int_equal(disk(snapshot, "sdc1")->write_bytes, 24 * 512);
	assert_state(disk(snapshot, "sdc1")->queue_state, "unsupported");
}

static void wrap_continues_and_returned_disk_starts_afresh(void **state)
{
	struct isotop_collector *collector = on_written_files();

	add_device("sdb", "8:16", NULL);

	struct isotop_snapshot *before =
		after_writing(collector, "8 0 sda 10 0 4294967290 4294967286 0 0 0 0 0 0 0\n"
					 "8 16 sdb 1 0 8 1 0 0 0 0 0 0 0\n"
					 "8 32 sdc 900 0 9000 1 0 0 0 0 0 0 0\n");

	/* The old folder stays, so that the new one has another inode. */
	assert_ok(rename(scratch_path("devices/sdb"), scratch_path("devices/old")));
	scratch_write("devices/sdb/size", "1\n");

	struct isotop_snapshot *after =
		after_writing(collector, "8 0 sda 15 0 4 10 0 0 0 0 0 0 0\n"
					 "8 16 sdb 70 0 800000 1 0 0 0 0 0 0 0\n"
					 "8 32 sdc 1 0 8 1 0 0 0 0 0 0 0\n");
	const struct isotop_disk *wrapped = disk(after, "sda");
	double seconds =
		seconds_from_ns(wrapped->reading.time_ns - disk(before, "sda")->reading.time_ns);

	assert_int_equal(wrapped->read_bytes, (UINT64_C(4294967296) + 4) * 512);
	assert_between(wrapped->read_rate * seconds, 5119.9, 5120.1);
	assert_between(wrapped->wait_seconds, 0.00399, 0.00401);
	assert_state(wrapped->write_wait_state, "none");
	assert_state(disk(after, "sdb")->io_rate_state, "pending");
	assert_state(disk(after, "sdc")->io_rate_state, "pending");
	assert_int_equal(disk(after, "sdc")->read_bytes, 8 * 512);
}

/* The total of write_bytes in the first group of those that are equal in a column. */
static uint64_t written(const struct isotop_snapshot *snapshot, const char *group_by)
{
	struct isotop_query *query;
	char *json;

	assert_ok(isotop_query_new(isotop_snapshot_schema(snapshot), &query));
	assert_ok(isotop_query_set(query, "tables", "disks"));
	assert_ok(isotop_query_set(query, "group_by", group_by));
	assert_ok(isotop_query_set(query, "sort", "members"));
	assert_ok(isotop_snapshot_to_json(snapshot, query, &json));

	const char *key = strstr(json, "\"write_bytes\":");

	require(key);

	uint64_t bytes = strtoull(strchr(key, ':') + 1, NULL, 10);

	isotop_text_free(json);
	isotop_query_free(query);
	return bytes;
}

static void stacked_devices_count_once(void **state)
{
	struct isotop_collector *collector = on_written_files();

	add_device("sda", "8:0", NULL);
	add_device("sda/sda1", "8:1", NULL);
	add_device("sda/sda2", "8:2", NULL);
	add_device("sda/sda3", "8:3", NULL);
	add_device("dm-0", "253:0", "sda/sda2");
	add_device("cciss!c0d0", "104:0", NULL);
	scratch_write("devices/dm-0/dm/name", "data-home\n");

	struct isotop_snapshot *snapshot =
		after_writing(collector, "8 1 sda1 0 0 0 0 1 0 1 0 0 0 0\n"
					 "8 0 sda 0 0 0 0 3 0 7 0 0 0 0\n"
					 "8 2 sda2 0 0 0 0 1 0 2 0 0 0 0\n"
					 "8 3 sda3 0 0 0 0 1 0 4 0 0 0 0\n"
					 "253 0 dm-0 0 0 0 0 1 0 2 0 0 0 0\n"
					 "104 0 cciss/c0d0 0 0 0 0 1 0 100 0 0 0 0\n");
	const struct isotop_disk *volume = disk(snapshot, "dm-0");

	assert_string_equal(volume->mapper_name, "data-home");
	assert_true(volume->stacked && !volume->partition);
	assert_int_equal(volume->base_device, makedev(8, 0));
	assert_true(disk(snapshot, "sda2")->partition && !disk(snapshot, "sda2")->stacked);
	assert_state(disk(snapshot, "sda")->base_state, "none");
	assert_int_equal(disk(snapshot, "cciss/c0d0")->size_bytes, 51200);
	/* The largest group has the two disks and the three partitions. */
	assert_int_equal(written(snapshot, "stacked"), 107 * 512);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(short_lines_parse_and_a_malformed_one_costs_its_row),
		TEST(wrap_continues_and_returned_disk_starts_afresh),
		TEST(stacked_devices_count_once),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
