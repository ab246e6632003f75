/* The parsers of `system_detail`. Each takes the text of a file and the state of its read. */
#pragma once

#include <isotop/system_detail.h>

#include "util/vector.h"

/* A number in a list of CPUs that is this high or higher is ignored. */
#define MOST_CPUS 65536

void vmstat_parse(const char *text, enum isotop_state read, uint64_t page_bytes,
		  struct isotop_system_detail *part);

/* /proc/sys/fs/file-nr */
void file_count_parse(const char *text, enum isotop_state read, struct isotop_system_detail *part);

/* /proc/spl/kstat/zfs/arcstats. The text is changed. */
void arcstats_parse(char *text, enum isotop_state read, struct isotop_system_detail *part);

/* Add what one zram device's `mm_stat` says. False if it is malformed. */
bool zram_parse(const char *text, struct isotop_system_detail *part);

/*
 * Fill a vector of struct isotop_cpu_detail with the clocks in /proc/cpuinfo, each at the number of
 * its CPU. CPUs that it does not list are all zero. 0 or -ENOMEM.
 */
int cpuinfo_parse(const char *text, struct vector *cpus);

/* The item of such a vector for one CPU, which grows to hold it. NULL without memory. */
struct isotop_cpu_detail *cpu_detail_at(struct vector *cpus, size_t number);
