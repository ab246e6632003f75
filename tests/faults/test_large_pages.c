/* The library is told that pages have 64 KiB, while the kernel goes on counting its own. */
#include "support/frame_paths.h"
#include "support/written_proc.h"

#define LARGE_PAGE 65536

/* The linker sends the library's calls to the first. */
long __wrap_sysconf(int name);
long __real_sysconf(int name);

static bool pretending;

long __wrap_sysconf(int name)
{
	return name == _SC_PAGESIZE && pretending ? LARGE_PAGE : __real_sysconf(name);
}

static void rss_follows_the_page_size(void **state)
{
	struct child *child = child_start(NULL, NULL);

	child_freeze(child);
	pretending = false;

	uint64_t pages = process_of(sample(FRAME_COLLECTOR(NULL)), child->pid)->rss_bytes /
			 (uint64_t)getpagesize();

	pretending = true;
	assert_true(pages > 0);
	assert_int_equal(process_of(sample(FRAME_COLLECTOR(NULL)), child->pid)->rss_bytes,
			 pages * LARGE_PAGE);
}

static void only_counts_of_pages_are_scaled(void **state)
{
	pretending = true;
	written_process(7, 100000);
	scratch_write("meminfo", "MemTotal: 640 kB\nMemFree: 64 kB\n");
	scratch_write("7/smaps_rollup", "Pss: 64 kB\nPrivate_Clean: 0 kB\nPrivate_Dirty: 0 kB\n"
					"Shared_Clean: 0 kB\nShared_Dirty: 0 kB\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=memory_detail"));

	assert_int_equal(process_of(snapshot, 7)->rss_bytes, UINT64_C(100000) * LARGE_PAGE);
	assert_int_equal(isotop_snapshot_system(snapshot)->memory_total_bytes, 640 * 1024);
	assert_int_equal(isotop_snapshot_memory_detail(snapshot, 0)->pss_bytes, 64 * 1024);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest live[] = { TEST(rss_follows_the_page_size) };
	const struct CMUnitTest written[] = { TEST(only_counts_of_pages_are_scaled) };

	sandbox_enter(arguments);
	return run_on_each_frame_path(live, COUNT_OF(live)) +
	       cmocka_run_group_tests(written, NULL, NULL);
}
