/* The memory of a process against `statm` and ps, on every frame path. */
#include <sched.h>
#include <sys/mman.h>

#include "os/file.h"
#include "support/frame_paths.h"

/* Too few pages on each CPU for the kernel to bring its estimate up to date. */
static void touch_a_few_pages_on_each_cpu(struct child *self)
{
	size_t size = 3 * (size_t)getpagesize();

	for (;;) {
		for (int cpu = 0; cpu < 8; cpu++) {
			cpu_set_t cpus;
			char *memory =
				mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_ANONYMOUS | (cpu % 2 ? MAP_SHARED : MAP_PRIVATE), -1, 0);

			CPU_ZERO(&cpus);
			CPU_SET(cpu, &cpus);
			require(memory != MAP_FAILED);
			if (sched_setaffinity(0, sizeof(cpus), &cpus) == 0)
				memset(memory, 1, size);
		}
		child_pause(self);
	}
}

static void expect_sizes_of_statm(const struct isotop_process *process)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t bytes[6];

	assert_ok(file_read(AT_FDCWD, test_format("/proc/%d/statm", process->pid), &text));

	char *cursor = text.text;

	for (size_t i = 0; i < COUNT_OF(bytes); i++)
		bytes[i] = strtoull(cursor, &cursor, 10) * (uint64_t)getpagesize();
	assert_int_equal(process->virtual_bytes, bytes[0]);
	assert_int_equal(process->rss_bytes, bytes[1]);
	assert_int_equal(process->shared_bytes, bytes[2]);
	assert_int_equal(process->text_bytes, bytes[3]);
	assert_int_equal(process->data_bytes, bytes[5]);
}

static void sizes_follow_statm_to_the_page(void **state)
{
	struct child *child = child_start(touch_a_few_pages_on_each_cpu, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);

	for (int i = 0; i < 8; i++) {
		child_freeze(child);
		expect_sizes_of_statm(process_of(sample(collector), child->pid));
		child_step(child);
	}
}

static void rss_is_what_ps_says(void **state)
{
	struct child *child = child_start(touch_a_few_pages_on_each_cpu, NULL);
	char line[32];

	child_freeze(child);

	FILE *ps = popen(test_format("ps -o rss= -p %d", child->pid), "r");

	require(ps && fgets(line, sizeof(line), ps));
	assert_ok(pclose(ps));
	assert_int_equal(process_of(sample(FRAME_COLLECTOR(NULL)), child->pid)->rss_bytes,
			 strtoull(line, NULL, 10) * 1024);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(sizes_follow_statm_to_the_page),
		TEST(rss_is_what_ps_says),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
