/* What the timed programs share. Each prints its figures as one JSON object. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline double clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline void sleep_until_ms(double time_ms)
{
	int64_t ns = (int64_t)(time_ms * 1e6);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

/* End the program on a negative errno. */
static inline void check(int error, const char *what)
{
	if (error < 0) {
		fprintf(stderr, "%s: %s\n", what, strerror(-error));
		exit(1);
	}
}

/* For the floors: the machine's files, which every sample with the default sources reads. */
static inline void read_machine_files(int proc)
{
	static const char *const names[] = { "stat",	   "meminfo",	   "loadavg",
					     "uptime",	   "pressure/cpu", "pressure/memory",
					     "pressure/io" };
	char text[16384];

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		int fd = openat(proc, names[i], O_RDONLY);

		/* A kernel may lack those of the pressure. */
		if (fd < 0)
			continue;
		if (read(fd, text, sizeof(text)) < 0 && i == 0)
			check(-errno, "/proc/stat");
		close(fd);
	}
}

/* Samples at a steady pace. A late one is taken at once, and the time is not made up. */
struct pace {
	double interval_ms;
	double began_ms;
	double began_cpu_ms;
	double began_own_cpu_ms;
	double sample_began_ms;
	double sampling_ms;
	int samples;
};

static inline struct pace pace_start(double interval_ms)
{
	return (struct pace){ .interval_ms = interval_ms,
			      .began_ms = clock_ms(CLOCK_MONOTONIC),
			      .began_cpu_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID),
			      .began_own_cpu_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID),
			      .sample_began_ms = clock_ms(CLOCK_MONOTONIC) };
}

static inline void pace_begin_sample(struct pace *pace)
{
	sleep_until_ms(pace->sample_began_ms + pace->interval_ms);
	pace->sample_began_ms = clock_ms(CLOCK_MONOTONIC);
}

static inline void pace_end_sample(struct pace *pace)
{
	pace->sampling_ms += clock_ms(CLOCK_MONOTONIC) - pace->sample_began_ms;
	pace->samples++;
}

/*
 * The mean time of a sample, and the CPU time of all threads for each sample. Other threads work by
 * the clock, so their time is divided by the intervals that have passed, whole or not.
 */
static inline void pace_print(const struct pace *pace)
{
	double own_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID) - pace->began_own_cpu_ms;
	double others_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID) - pace->began_cpu_ms - own_ms;
	double intervals = (clock_ms(CLOCK_MONOTONIC) - pace->began_ms) / pace->interval_ms;

	/* Late samples have stretched the intervals. */
	if (intervals > pace->samples + 1)
		intervals = pace->samples;
	printf("\"sample_ms\": %.4f, \"cpu_ms\": %.4f", pace->sampling_ms / pace->samples,
	       own_ms / pace->samples + others_ms / intervals);
}
