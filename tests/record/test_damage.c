/* What cuts, damage, full disks and pruning cost, and that they cost no more. */
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "os/file.h"
#include "record/format.h"
#include "record/segment.h"
#include "recordings.h"

#define FIRST "r/0000000001.isotop"

/* The first segment has steps 0 to 2, and the second step 10. `ends` are those of its 5 records. */
static void record_two_segments(struct buffer *first, size_t *ends)
{
	CLEANUP(close_fd) int folder = -1;
	struct segment segment;

	record_demo(scratch_path("r"), 0, 3);
	record_demo(scratch_path("r"), 10, 1);
	assert_ok(file_read(AT_FDCWD, scratch_path(FIRST), first));
	folder = open(scratch_path("r"), O_RDONLY);
	assert_ok(segment_open(&segment, folder, 1));
	do
		*ends++ = (size_t)segment.offset;
	while (segment_next(&segment) == 0);
	segment_close(&segment);
}

/* Every byte near the end of a record, and some of the others. */
static size_t next_place(size_t place, const size_t *ends)
{
	for (size_t i = 0; i < 5; i++) {
		size_t start = i ? ends[i - 1] : 0;

		if (place < ends[i])
			return place < start + MARK_BYTES + 4 || place + 3 >= ends[i] ?
				       place + 1 :
				       LEAST(place + 997, ends[i] - 3);
	}
	return place + 1;
}

static const char *steps_before(size_t place, const size_t *ends)
{
	return place < ends[1] ? "10" :
	       place < ends[2] ? "0 10" :
	       place < ends[3] ? "0 1 10" :
				 "0 1 2 10";
}

static void a_cut_costs_only_the_snapshot_that_was_being_written(void **state)
{
	CLEANUP(buffer_free) struct buffer first = { 0 };
	size_t ends[5] = { 0 };

	record_two_segments(&first, ends);
	for (size_t cut = 0; cut < first.length; cut = next_place(cut, ends)) {
		CLEANUP(buffer_free) struct buffer log = { 0 };
		bool between = !cut || cut == ends[0] || cut == ends[1] || cut == ends[2] ||
			       cut == ends[3];

		scratch_write_bytes(FIRST, first.text, cut);

		struct isotop_recording *recording = recording_at(scratch_path("r"), &log);

		assert_string_equal(demo_steps_in(recording), steps_before(cut, ends));
		assert_int_equal(!strstr(buffer_text(&log), FIRST " is cut short"), between);
		isotop_recording_free(recording);
	}
}

static void a_damaged_byte_costs_the_rest_of_its_segment_and_is_reported(void **state)
{
	CLEANUP(buffer_free) struct buffer first = { 0 };
	size_t ends[5] = { 0 };

	record_two_segments(&first, ends);
	for (size_t place = 0; place < first.length; place = next_place(place, ends)) {
		CLEANUP(buffer_free) struct buffer log = { 0 };

		first.text[place] ^= 0x5b;
		scratch_write_bytes(FIRST, first.text, first.length);
		first.text[place] ^= 0x5b;

		struct isotop_recording *recording = recording_at(scratch_path("r"), &log);

		assert_string_equal(demo_steps_in(recording), steps_before(place, ends));
		assert_contains(buffer_text(&log), FIRST " is ");
		isotop_recording_free(recording);
	}
}

static void the_last_snapshot_is_the_one_before_the_damage(void **state)
{
	CLEANUP(buffer_free) struct buffer first = { 0 };
	CLEANUP(buffer_free) struct buffer log = { 0 };
	struct isotop_snapshot *found;
	size_t ends[5] = { 0 };

	record_two_segments(&first, ends);
	first.text[ends[3] - 9] ^= 1;
	scratch_write_bytes(FIRST, first.text, first.length);
	assert_ok(unlink(scratch_path("r/0000000002.isotop")));

	struct isotop_recording *recording = recording_at(scratch_path("r"), &log);

	assert_int_equal(isotop_recording_at(recording, demo_start_unix() + 2, &found), -EBADMSG);
	assert_ok(isotop_recording_last(recording, &found));
	require(isotop_snapshot_time_unix(found) == demo_start_unix() + 1);
	assert_contains(buffer_text(&log), "is damaged");
	isotop_snapshot_unref(found);
	isotop_recording_free(recording);
}

static void a_frame_that_claims_too_much_is_refused_before_any_allocation(void **state)
{
	/* A zstd frame header that states 2^32 - 1 bytes. */
	static char header[] = { 0x28, (char)0xb5, 0x2f, (char)0xfd, (char)0xa0, -1, -1, -1, -1 };
	struct compression compression = { 0 };
	struct buffer content = { 0 };

	assert_int_equal(compression_unpack(&compression,
					    &(struct buffer){ header, sizeof(header) },
					    MOST_FRAME_BYTES, &content),
			 -EBADMSG);
	assert_int_equal(content.capacity, 0);
}

static void a_full_disk_is_an_error_that_leaves_the_rest_readable(void **state)
{
	CLEANUP(buffer_free) struct buffer log = { 0 };
	struct isotop_snapshot *snapshot;
	const char *steps = "";
	uint32_t step = 0;
	int error;

	assert_ok(mkdir(scratch_path("disk"), 0700));
	assert_ok(mount("none", scratch_path("disk"), "tmpfs", 0, "size=64k"));

	struct isotop_recorder *recorder = recorder_at(scratch_path("disk/r"));

	do {
		assert_ok(isotop_demo_snapshot(step, &snapshot));
		error = isotop_recorder_add(recorder, snapshot);
		isotop_snapshot_unref(snapshot);
		steps = error ? steps : test_format("%s%u ", steps, step++);
	} while (!error);
	assert_int_equal(error, -ENOSPC);
	assert_contains(isotop_recorder_error(recorder), "No space left");
	assert_ok(mount("none", scratch_path("disk"), "tmpfs", MS_REMOUNT, "size=1m"));
	add_demo(recorder, 9000, 1);
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(scratch_path("disk/r"), &log);

	assert_true(step > 1);
	assert_string_equal(demo_steps_in(recording), test_format("%s9000", steps));
	assert_string_equal(buffer_text(&log), "");
	isotop_recording_free(recording);
	assert_ok(umount(scratch_path("disk")));
}

static void a_reader_follows_a_folder_that_is_written_and_pruned(void **state)
{
	CLEANUP(buffer_free) struct buffer log = { 0 };
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));
	struct isotop_recording *recording = recording_at(scratch_path("r"), &log);
	struct isotop_snapshot *found;

	assert_ok(isotop_recorder_set(recorder, "keep", "16s"));
	assert_int_equal(isotop_recording_next(recording, &found), -EAGAIN);
	for (uint32_t step = 0; step < 5; step++) {
		add_demo(recorder, step, 1);
		assert_string_equal(demo_steps_in(recording), test_format("%u", step));
	}
	assert_string_equal(buffer_text(&log), "");
	add_demo(recorder, 5, 22);
	assert_string_equal(demo_steps_in(recording),
			    "5 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26");
	assert_contains(buffer_text(&log), "0000000004.isotop was deleted");
	assert_int_equal(isotop_recording_next(recording, &found), -EAGAIN);
	isotop_recorder_free(recorder);
	assert_int_equal(isotop_recording_next(recording, &found), -ENODATA);
	isotop_recording_free(recording);
}

/* With this limit the segments have steps 0 and 1, then 2 and 3, and so on. */
static struct isotop_recorder *recorder_of_short_segments(void)
{
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));

	assert_ok(isotop_recorder_set(recorder, "keep", "16s"));
	return recorder;
}

static void a_cut_between_records_is_reported_if_the_next_segment_continues(void **state)
{
	CLEANUP(buffer_free) struct buffer log = { 0 };
	struct isotop_recorder *recorder = recorder_of_short_segments();
	struct stat status;

	add_demo(recorder, 0, 1);
	assert_ok(stat(scratch_path(FIRST), &status));
	add_demo(recorder, 1, 3);
	isotop_recorder_free(recorder);
	assert_ok(truncate(scratch_path(FIRST), status.st_size));

	struct isotop_recording *recording = recording_at(scratch_path("r"), &log);

	assert_string_equal(demo_steps_in(recording), "0 2 3");
	assert_contains(buffer_text(&log), FIRST " is cut short");
	isotop_recording_free(recording);
}

/* A recorder does this when the disk fills up in the middle of a segment's first write. */
static void a_follower_reads_a_segment_that_is_deleted_and_made_anew(void **state)
{
	CLEANUP(buffer_free) struct buffer first = { 0 };
	CLEANUP(buffer_free) struct buffer log = { 0 };
	static const char third[] = "r/0000000003.isotop";
	size_t ends[5] = { 0 };

	record_two_segments(&first, ends);

	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));
	struct isotop_recording *recording = recording_at(scratch_path("r"), &log);

	scratch_write_bytes(third, first.text, ends[1] - 1);
	assert_string_equal(demo_steps_in(recording), "0 1 2 10");
	assert_ok(unlink(scratch_path(third)));
	assert_string_equal(demo_steps_in(recording), "");
	add_demo(recorder, 20, 2);
	assert_string_equal(demo_steps_in(recording), "20 21");
	assert_string_equal(buffer_text(&log), "");
	isotop_recorder_free(recorder);
	isotop_recording_free(recording);
}

static void fail_for_want_of_descriptors(struct isotop_recording *recording)
{
	struct isotop_snapshot *found;
	struct rlimit limit;

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));

	int error = isotop_recording_next(recording, &found);

	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	assert_int_equal(error, -EMFILE);
}

static void a_reader_that_ran_out_of_descriptors_goes_on_where_it_was(void **state)
{
	struct isotop_recorder *recorder = recorder_of_short_segments();
	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	add_demo(recorder, 0, 1);
	assert_string_equal(demo_steps_in(recording), "0");
	fail_for_want_of_descriptors(recording);
	add_demo(recorder, 1, 1);
	assert_string_equal(demo_steps_in(recording), "1");
	add_demo(recorder, 2, 2);
	fail_for_want_of_descriptors(recording);
	assert_string_equal(demo_steps_in(recording), "2 3");
	isotop_recorder_free(recorder);
	isotop_recording_free(recording);
}

static mode_t mode_after_recording(const char *name, mode_t mode, uid_t owner)
{
	const char *path = scratch_path("%s", name);
	struct stat status;

	assert_ok(mkdir(path, 0700));
	assert_ok(chmod(path, mode));
	assert_ok(chown(path, owner, (gid_t)-1));
	record_demo(path, 0, 1);
	assert_ok(stat(path, &status));
	return status.st_mode & 07777;
}

static void an_empty_folder_that_others_use_keeps_its_mode(void **state)
{
	assert_int_equal(mode_after_recording("own", 0755, geteuid()), 0700);
	assert_int_equal(mode_after_recording("sticky", 01777, geteuid()), 01777);
	skip_unless_root("to give a folder to another user");
	assert_int_equal(mode_after_recording("foreign", 0777, 12345), 0777);
}

/* The demo never reboots and its clock never steps, so these snapshots are dated by hand. */
static void add_dated(struct isotop_recorder *recorder, int64_t seconds, double time_unix)
{
	struct snapshot_builder builder = { 0 };

	assert_ok(snapshot_builder_begin(
		&builder, (struct isotop_schema *)isotop_options_schema(OPTIONS("demand=")),
		(struct snapshot_head){ seconds * NS_PER_SECOND, time_unix }, NULL, 0));
	assert_ok(isotop_recorder_add(recorder, builder.snapshot));
	snapshot_builder_free(&builder);
}

static void the_only_snapshot_of_a_new_segment_stands_until_the_next_is_due(void **state)
{
	struct isotop_recorder *recorder = recorder_of_short_segments();
	struct isotop_snapshot *found;

	add_dated(recorder, 5, 1005);
	add_dated(recorder, 10, 1010);
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	assert_ok(access(scratch_path("r/0000000002.isotop"), F_OK));
	assert_int_equal(isotop_recording_at(recording, 1017, &found), -ERANGE);
	assert_ok(isotop_recording_at(recording, 1014.5, &found));
	require(isotop_snapshot_time_unix(found) == 1010);
	isotop_snapshot_unref(found);
	isotop_recording_free(recording);
}

static void gaps_say_their_cause_and_a_repeated_time_is_ambiguous(void **state)
{
	static const char *const causes[] = { "clock step", "pause", "restart", "reboot" };
	static const char boot_id[] = "/proc/sys/kernel/random/boot_id";
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));
	const struct isotop_recording_info *info;
	struct isotop_snapshot *found;

	for (int i = 0; i < 8; i++)
		add_dated(recorder, 1 + i, 1000 + i - (i < 4 ? 0 : 2));
	add_dated(recorder, 108, 1105);
	assert_ok(isotop_recorder_close(recorder));
	assert_ok(isotop_recorder_open(recorder, scratch_path("r")));
	add_dated(recorder, 109, 1106);
	assert_ok(isotop_recorder_close(recorder));
	scratch_write("boot_id", "another\n");
	assert_ok(mount(scratch_path("boot_id"), boot_id, NULL, MS_BIND, NULL));
	assert_ok(isotop_recorder_open(recorder, scratch_path("r")));
	assert_ok(umount(boot_id));
	add_dated(recorder, 1, 1200);
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	assert_ok(isotop_recording_inspect(recording, &info));
	assert_int_equal(info->snapshots, 11);
	assert_int_equal(info->gaps, COUNT_OF(causes));
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		assert_string_equal(isotop_recording_gap(recording, i)->cause, causes[i]);
	assert_int_equal(isotop_recording_at(recording, 1002.5, &found), -EINVAL);
	assert_contains(isotop_recording_error(recording), "the recording spans");
	assert_int_equal(isotop_recording_at(recording, 1050, &found), -ERANGE);
	assert_contains(isotop_recording_error(recording), "in a gap");
	assert_ok(isotop_recording_at(recording, 1004.5, &found));
	assert_int_equal(isotop_snapshot_time_ns(found), 7 * NS_PER_SECOND);
	isotop_snapshot_unref(found);
	isotop_recording_free(recording);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cut_costs_only_the_snapshot_that_was_being_written),
		TEST(a_damaged_byte_costs_the_rest_of_its_segment_and_is_reported),
		TEST(the_last_snapshot_is_the_one_before_the_damage),
		TEST(a_frame_that_claims_too_much_is_refused_before_any_allocation),
		TEST(a_full_disk_is_an_error_that_leaves_the_rest_readable),
		TEST(a_reader_follows_a_folder_that_is_written_and_pruned),
		TEST(a_cut_between_records_is_reported_if_the_next_segment_continues),
		TEST(a_follower_reads_a_segment_that_is_deleted_and_made_anew),
		TEST(a_reader_that_ran_out_of_descriptors_goes_on_where_it_was),
		TEST(an_empty_folder_that_others_use_keeps_its_mode),
		TEST(the_only_snapshot_of_a_new_segment_stands_until_the_next_is_due),
		TEST(gaps_say_their_cause_and_a_repeated_time_is_ambiguous),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
