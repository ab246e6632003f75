/* /proc/stat, read once a sample for the processes, the CPUs and the system. */
#pragma once

#include "frame/machine_files.h"
#include "util/vector.h"

/* In the order of the file. Guest time is already part of user and nice. */
enum cpu_time {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_TIME_COUNT,
	CPU_GUEST = CPU_TIME_COUNT,
	CPU_GUEST_NICE,
	CPU_FIELD_COUNT
};

struct cpu_ticks {
	uint32_t cpu;
	bool valid;
	bool has_guest;
	uint64_t ticks[CPU_FIELD_COUNT];
};

/* All zero is empty. */
struct kernel_stat {
	struct vector cpus;
	uint64_t forks; /* On the whole machine, threads included; 0 if not known. */
	uint64_t boot_time_unix;
	uint64_t context_switches;
	uint64_t interrupts;
	uint64_t softirqs;
	uint64_t tasks_running;
	uint64_t tasks_blocked;
	uint8_t forks_state;
	uint8_t context_switches_state;
	uint8_t interrupts_state;
	uint8_t softirqs_state;
	uint8_t boot_time_state;
	uint8_t tasks_state;
	struct buffer text;
	struct machine_files *files; /* For the other files of the same sample too. */
};

/* 0 or -ENOMEM. */
int kernel_stat_parse(const char *text, struct kernel_stat *kernel);

/* Fails only when memory or descriptors run out. */
int kernel_stat_read(struct kernel_stat *kernel, const struct procfs *procfs);

void kernel_stat_free(struct kernel_stat *kernel);
