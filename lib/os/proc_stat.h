/* The `stat`, `statm` and `status` files of a process or a thread. */
#pragma once

#include <isotop/types.h>

#include "util/base.h"

/* Tasks have names of up to 15 bytes, and kernel workers of up to 63. */
#define PROC_NAME_SIZE 64

struct proc_stat {
	char name[PROC_NAME_SIZE];
	uint64_t start_ticks;
	uint64_t user_ticks;
	uint64_t system_ticks;
	uint64_t children_user_ticks;
	uint64_t children_system_ticks;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t children_minor_faults;
	uint64_t children_major_faults;
	uint64_t virtual_bytes;
	uint64_t rss_pages;	/* Since Linux 6.2 an estimate: see struct proc_statm. */
	uint64_t stack_address; /* Chosen at each exec. 0 unless we may trace the process. */
	uint64_t io_wait_ticks; /* Of one thread. 0 without delay accounting. */
	int32_t ppid;
	int32_t process_group;
	int32_t session;
	uint32_t terminal;
	int32_t foreground_group; /* Of its terminal, if it has one. */
	int32_t priority;
	int32_t nice;
	uint32_t thread_count;
	int32_t last_cpu; /* -1 where the line ends before this and the policy. */
	uint32_t policy;
	char state;
	bool kernel_thread;
	bool has_execed; /* Since its fork. */
};

/* False if the text is not such a file. */
bool proc_stat_parse(const char *text, struct proc_stat *stat);

#define POLICY_NAME_SIZE 12

/* A static word for a scheduling policy, or else its number, written in `room`. */
const char *policy_name(uint32_t policy, char room[POLICY_NAME_SIZE]);

/* The sizes that ps and top show. */
struct proc_statm {
	uint64_t virtual_pages;
	uint64_t resident_pages;
	uint64_t shared_pages;
	uint64_t text_pages;
	uint64_t data_pages;
	enum isotop_state state; /* Of the last three. If the file made no sense, all are 0. */
};

struct proc_statm proc_statm_parse(const char *text);

/* From `status`, which has no `shared_pages`, and cuts `text_pages` to what is executable. */
struct proc_statm proc_status_sizes(const char *status, uint64_t page_bytes);

/* Whether the task is in the state of that letter. */
bool proc_status_is(const char *status, const char *letter);

/* The effective user. */
bool proc_status_uid(const char *status, uint32_t *uid);
