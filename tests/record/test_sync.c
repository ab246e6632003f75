/* When a recorder syncs. The linker gives the library this file's clock and fdatasync(). */
#include <sys/stat.h>

#include "recordings.h"

int64_t __wrap_isotop_now_ns(void);
int __wrap_fdatasync(int fd);
int __real_fdatasync(int fd);

static int64_t now_ns = 1000 * NS_PER_SECOND;
static int syncs;
static struct stat synced; /* The file of the last sync, as it was then. */
static int sync_errno;

int64_t __wrap_isotop_now_ns(void)
{
	return now_ns;
}

int __wrap_fdatasync(int fd)
{
	syncs++;
	assert_ok(fstat(fd, &synced));
	errno = sync_errno;
	return sync_errno ? -1 : __real_fdatasync(fd);
}

static void assert_all_synced(const char *name)
{
	struct stat status;

	assert_ok(stat(scratch_path("%s", name), &status));
	require(status.st_ino == synced.st_ino && status.st_size == synced.st_size);
}

static void a_sync_comes_every_ten_seconds_and_covers_the_newest_snapshot(void **state)
{
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));

	syncs = 0;
	for (uint32_t second = 0; second < 25; second++, now_ns += NS_PER_SECOND) {
		add_demo(recorder, second, 1);
		assert_int_equal(syncs, second / 10);
		if (second && second % 10 == 0)
			assert_all_synced("r/0000000001.isotop");
	}
	isotop_recorder_free(recorder);
	assert_int_equal(syncs, 3);
	assert_all_synced("r/0000000001.isotop");
}

static void a_segment_is_synced_when_the_next_begins(void **state)
{
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));

	syncs = 0;
	add_demo(recorder, 0, 2);
	add_demo(recorder, 100, 1);
	assert_int_equal(syncs, 1);
	assert_all_synced("r/0000000001.isotop");
	isotop_recorder_free(recorder);
}

static void a_sync_that_fails_is_an_error(void **state)
{
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_demo_snapshot(0, &snapshot));
	now_ns += 10 * NS_PER_SECOND;
	sync_errno = EIO;
	assert_int_equal(isotop_recorder_add(recorder, snapshot), -EIO);
	assert_int_equal(isotop_recorder_close(recorder), -EIO);
	sync_errno = 0;
	isotop_snapshot_unref(snapshot);
	isotop_recorder_free(recorder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_sync_comes_every_ten_seconds_and_covers_the_newest_snapshot),
		TEST(a_segment_is_synced_when_the_next_begins),
		TEST(a_sync_that_fails_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
