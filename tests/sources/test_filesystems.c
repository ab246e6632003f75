#include <sys/mount.h>
#include <sys/stat.h>

#include "os/file.h"
#include "sources/machine/mount_prober.h"
#include "support/support.h"

#define FILESYSTEMS(...) COLLECTOR("without=all", "demand=filesystems", __VA_ARGS__)
/* Mounts then have two seconds to answer. */
#define SHORT_DEADLINE "deadline_ms=10000"

static int devices[MOST_HUNG_MOUNTS + 6];
static size_t device_count;
static const char *top;

static const char *make_folder(const char *name)
{
	const char *path = test_format("%s/%s", top, name);

	assert_ok(mkdir(path, 0755));
	return path;
}

static const char *mount_tmpfs(const char *name, const char *options)
{
	const char *path = make_folder(name);

	assert_ok(mount("test source", path, "tmpfs", 0, options));
	return path;
}

/* Nobody answers on this connection. Closing it ends the calls that wait. */
static const char *mount_hung(const char *name)
{
	const char *path = make_folder(name);
	int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	require(device >= 0);
	devices[device_count++] = device;
	assert_ok(mount("hung", path, "fuse", 0,
			test_format("fd=%d,rootmode=40000,user_id=0,group_id=0", device)));
	return path;
}

static void release_hung(void)
{
	while (device_count)
		close(devices[--device_count]);
	wait_until(count_threads("isotop-statfs") == 0);
}

static int mount_top(void **state)
{
	top = scratch_path("mounts");
	return mkdir(top, 0755) || mount("top", top, "tmpfs", 0, NULL);
}

static int unmount_top(void **state)
{
	release_hung();
	umount2(top, MNT_DETACH);
	return test_teardown(state);
}

static const struct isotop_filesystem *find(const struct isotop_snapshot *snapshot,
					    const char *path)
{
	const struct isotop_filesystem *row;

	for (size_t i = 0; (row = isotop_snapshot_filesystem(snapshot, i)); i++) {
		if (strcmp(row->mount_point, path) == 0)
			break;
	}
	return row;
}

static const struct isotop_filesystem *at(const struct isotop_snapshot *snapshot, const char *path)
{
	const struct isotop_filesystem *row = find(snapshot, path);

	require(row);
	return row;
}

static void tmpfs_is_as_full_as_it_was_filled(void **state)
{
	const char *path = mount_tmpfs("a b\n\\", "size=4m,nr_inodes=50");
	CLEANUP(close_fd) int fd = open(test_format("%s/file", path), O_WRONLY | O_CREAT, 0600);
	struct stat status;

	assert_ok(posix_fallocate(fd, 0, 1 << 20));
	assert_ok(fstat(fd, &status));

	struct isotop_snapshot *snapshot = refreshed(FILESYSTEMS(NULL));
	const struct isotop_filesystem *row = at(snapshot, path);

	assert_string_equal(row->source, "test source");
	assert_string_equal(row->type, "tmpfs");
	assert_int_equal(row->device, status.st_dev);
	assert_int_equal(row->total_bytes, 4 << 20);
	assert_int_equal(row->used_bytes, 1 << 20);
	assert_int_equal(row->available_bytes, 3 << 20);
	assert_true(row->used_percent == 25);
	assert_int_equal(row->total_inodes, 50);
	assert_int_equal(row->used_inodes, 2);
	assert_false(row->read_only);
	assert_null(find(snapshot, "/proc"));
	assert_state(at(refreshed(FILESYSTEMS("filesystems.all=1")), "/proc")->space_state, "none");
}

static void look_as_nobody(struct child *self)
{
	child_become(65534);
	require(at(refreshed(FILESYSTEMS(NULL)), self->argument)->total_bytes == 4 << 20);
}

static void mount_out_of_reach_does_not_cost_its_bind_mount(void **state)
{
	skip_unless_root("changes its uid");
	assert_ok(chmod(make_folder("closed"), 0700));
	assert_ok(chmod(scratch_path("."), 0755));

	const char *hidden = mount_tmpfs("closed/data", "size=4m");
	const char *shown = make_folder("open");

	assert_ok(mount(hidden, shown, NULL, MS_BIND, NULL));
	child_run(look_as_nobody, (void *)shown);
}

static void covered_mounts_have_no_row(void **state)
{
	const char *path = mount_tmpfs("stack", "size=1m");
	const char *inner = mount_tmpfs("stack/inner", "size=2m");
	const char *folder = make_folder("folder");
	const char *sibling = mount_tmpfs("folder/sibling", "size=3m");

	assert_ok(mount("upper", path, "tmpfs", 0, "size=4m"));
	assert_ok(mount("cover", folder, "tmpfs", 0, "size=5m"));
	make_folder("stack/inner");
	make_folder("folder/sibling");

	struct isotop_snapshot *snapshot = refreshed(FILESYSTEMS(NULL));

	assert_string_equal(at(snapshot, path)->source, "upper");
	assert_int_equal(at(snapshot, path)->total_bytes, 4 << 20);
	assert_null(find(snapshot, inner));
	assert_null(find(snapshot, sibling));
}

static void two_thousand_bind_mounts_count_once(void **state)
{
	const char *path = mount_tmpfs("original", "size=7m");
	const char *last = path;
	struct isotop_query *query;
	char *json;

	for (int i = 1; i < 2000; i++) {
		last = make_folder(test_format("%d", i));
		assert_ok(mount(make_folder(test_format("original/%d", i)), last, NULL, MS_BIND,
				NULL));
	}
	assert_ok(mount(NULL, last, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));

	struct isotop_snapshot *snapshot = refreshed(FILESYSTEMS(NULL));

	assert_true(at(snapshot, last)->read_only && !at(snapshot, path)->read_only);
	assert_string_equal(at(snapshot, last)->root, "/1999");
	assert_ok(isotop_query_new(isotop_snapshot_schema(snapshot), &query));
	assert_ok(isotop_query_set(query, "tables", "filesystems"));
	assert_ok(isotop_query_set(query, "group_by", "type"));
	assert_ok(isotop_query_set(query, "where", "source=test*"));
	assert_ok(isotop_snapshot_to_json(snapshot, query, &json));
	assert_contains(json, "\"members\":2000,");
	assert_contains(json, "\"total_bytes\":7340032,");
	isotop_text_free(json);
	isotop_query_free(query);
}

static void fifty_hung_mounts_cost_only_their_rows(void **state)
{
	const char *hung[50];

	skip_unless_root("to open /dev/fuse");
	for (size_t i = 0; i < COUNT_OF(hung); i++)
		hung[i] = mount_hung(test_format("%zu", i));

	const char *healthy = mount_tmpfs("healthy", "size=1m");
	struct isotop_collector *collector =
		FILESYSTEMS(SHORT_DEADLINE, "demand=filesystems,oom_kills");
	struct isotop_snapshot *snapshot;

	wait_until(at(snapshot = refreshed(collector), hung[49])->hung);
	snapshot = refreshed(collector);
	for (size_t i = 0; i < COUNT_OF(hung); i++) {
		assert_true(at(snapshot, hung[i])->hung);
		assert_state(at(snapshot, hung[i])->space_state, "unreadable");
	}
	assert_int_equal(at(snapshot, healthy)->total_bytes, 1 << 20);
	assert_string_equal(status_of(snapshot, "filesystems")->state, "partial");
	assert_contains(status_of(snapshot, "filesystems")->reason,
			test_format("%s does not answer", hung[0]));
	assert_string_equal(status_of(snapshot, "oom_kills")->state, "active");
	assert_false(isotop_snapshot_sampler(snapshot)->stalled);
	assert_int_equal(count_threads("isotop-scan"), 1);
	wait_until(count_threads("isotop-statfs") == COUNT_OF(hung));

	release_hung();
	assert_false(at(refreshed(collector), hung[0])->hung);
}

static void threads_are_capped_and_outlive_the_collector(void **state)
{
	skip_unless_root("to open /dev/fuse");
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		mount_hung(test_format("%zu", i));

	const char *healthy = mount_tmpfs("healthy", "size=1m");
	struct isotop_collector *collector = FILESYSTEMS(SHORT_DEADLINE);

	wait_until(strstr(status_of(refreshed(collector), "filesystems")->reason, "not asked"));
	assert_int_equal(at(refreshed(collector), healthy)->total_bytes, 1 << 20);
	wait_until(count_threads("isotop-statfs") == MOST_HUNG_MOUNTS);
	assert_ok(collector_close(collector));
}

static size_t count_in_mountinfo(const char *word)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	size_t count = 0;

	assert_ok(file_read(AT_FDCWD, "/proc/self/mountinfo", &text));
	for (const char *next = text.text; (next = strstr(next, word)); next++)
		count++;
	return count;
}

/* Not every kernel has autofs. The folder `tracing` of debugfs is an automount point too. */
static void automount_is_not_triggered(void **state)
{
	skip_unless_root("to mount debugfs");

	const char *debug = make_folder("debug");
	const char *trigger = make_folder("trigger");
	struct statfs figures;

	assert_ok(mount("none", debug, "debugfs", 0, NULL));

	CLEANUP(close_fd) int point = open(test_format("%s/tracing", debug), O_PATH);

	assert_ok(mount(test_format("/proc/self/fd/%d", point), trigger, NULL, MS_BIND, NULL));

	size_t before = count_in_mountinfo(" - tracefs ");

	assert_string_equal(at(refreshed(FILESYSTEMS("filesystems.all=1")), trigger)->type,
			    "debugfs");
	assert_int_equal(count_in_mountinfo(" - tracefs "), before);
	assert_ok(statfs(trigger, &figures));
	assert_true(count_in_mountinfo(" - tracefs ") > before);
}

static void odd_and_malformed_lines(void **state)
{
	CLEANUP(mount_tree_free) struct mount_tree tree;

	assert_ok(mount_tree_parse("7 6 0:9 / /net/a/tmp rw - tmpfs  rw\n"
				   "6 5 0:8 / /net/a rw shared:1 master:2 - nfs4 host:/a ro\n"
				   "5 1 0:7 / /net/a rw - autofs systemd-1 rw\n"
				   "4 1 nonsense\n"
				   "3 1 0:6 / /cut rw - ext4\n"
				   "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n",
				   &tree));

	const struct mount *mounts = tree.mounts.items;

	assert_int_equal(tree.mounts.count, 4);
	assert_int_equal(tree.malformed_lines, 2);
	assert_string_equal(mounts[0].line.source, "");
	assert_string_equal(mounts[1].line.super_options, "ro");
	assert_true(mounts[0].remote && mounts[1].remote && !mounts[3].remote);
	assert_true(!mounts[0].covered && !mounts[1].covered && mounts[2].covered);
}

#define MOUNT_TEST(function) cmocka_unit_test_setup_teardown(function, mount_top, unmount_top)

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		MOUNT_TEST(tmpfs_is_as_full_as_it_was_filled),
		MOUNT_TEST(mount_out_of_reach_does_not_cost_its_bind_mount),
		MOUNT_TEST(covered_mounts_have_no_row),
		MOUNT_TEST(two_thousand_bind_mounts_count_once),
		MOUNT_TEST(fifty_hung_mounts_cost_only_their_rows),
		MOUNT_TEST(threads_are_capped_and_outlive_the_collector),
		MOUNT_TEST(automount_is_not_triggered),
		TEST(odd_and_malformed_lines),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
