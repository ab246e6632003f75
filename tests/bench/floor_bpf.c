/*
 * The library's BPF programs alone, with their records thrown away.
 *
 * floor_bpf tasks INTERVAL_MS SAMPLES: passes of the task program, and the machine's files.
 * floor_bpf descriptors: one load, a pass over the tasks, and one over all descriptors.
 */
#include <err.h>

#include "bpf/files.h"
#include "bpf/tasks.h"
#include "timing.h"

#define MAX_IDLE_NS (2 * NS_PER_SECOND)

static struct tasks open_tasks(struct feature_loader *loader, unsigned ahead)
{
	struct buffer reason = { 0 };
	struct tasks tasks;

	if (tasks_open(&tasks, MAX_IDLE_NS, loader, ahead, &reason) < 0)
		errx(1, "%s", buffer_text(&reason));
	check(tasks_read(&tasks), "the task iterator");
	return tasks;
}

static void time_samples(double interval_ms, int samples)
{
	struct tasks tasks = open_tasks(&(struct feature_loader){ 0 }, 0);
	int proc = open("/proc", O_PATH);
	struct pace pace = pace_start(interval_ms);

	while (pace.samples < samples) {
		pace_begin_sample(&pace);
		check(tasks_read_records(&tasks), "the task program");
		read_machine_files(proc);
		pace_end_sample(&pace);
	}
	printf("{");
	pace_print(&pace);
	check(tasks_read(&tasks), "the task program");
	printf(", \"processes\": %zu}\n", tasks.list.count);
	tasks_close(&tasks);
}

static void time_descriptors(void)
{
	double began_ms = clock_ms(CLOCK_MONOTONIC);
	struct feature_loader loader = { 0 };
	struct tasks tasks = open_tasks(&loader, FEATURE_BIT(FEATURE_FILES));
	struct feature *files;
	struct file_listing listing;
	struct buffer chunk = { 0 };
	size_t seen = 0;

	check(feature_open(&loader, FEATURE_FILES, 0, &files, &chunk), "the file program");
	file_listing_open(&listing, files, 0, &chunk);
	for (size_t i = 0; i < tasks.list.count; i++) {
		const struct task_entry *task = vector_at(&tasks.list, i);

		while (file_listing_next(&listing, task->pid))
			seen++;
	}
	check(listing.error, "the file iterator");
	printf("{\"descriptors\": %zu, \"pass_ms\": %.2f}\n", seen,
	       clock_ms(CLOCK_MONOTONIC) - began_ms);
	file_listing_close(&listing);
	feature_free(files);
	buffer_free(&chunk);
	tasks_close(&tasks);
}

int main(int count, char **arguments)
{
	if (count == 4 && strcmp(arguments[1], "tasks") == 0)
		time_samples(atof(arguments[2]), atoi(arguments[3]));
	else if (count == 2 && strcmp(arguments[1], "descriptors") == 0)
		time_descriptors();
	else
		errx(2, "usage: floor_bpf tasks INTERVAL_MS SAMPLES | descriptors");
	return 0;
}
