/* What the hooks and the library tell each other. */
#pragma once

#include <stdint.h>

/* The v2 hierarchy, then the controllers memory, cpu, cpuacct, blkio and pids. */
#define HOOK_HIERARCHIES 6

#define HOOK_CGROUP_BYTES 1024
#define HOOK_COMMAND_BYTES 4096

/* The one entry of the map `hook_settings`. With no pid namespace, the hooks skip every task. */
struct hook_settings {
	/* The collector's namespaces, from the program `isotop_find_namespaces`. */
	uint64_t pid_namespace;
	int64_t monotonic_offset_ns;
	int64_t boot_offset_ns;
	uint64_t cgroup_roots[HOOK_HIERARCHIES];
	int32_t cgroup_root_levels[HOOK_HIERARCHIES];
	uint32_t pid_level;

	uint32_t scoped; /* Only the processes in `hook_members` count. */
	uint32_t epoch;	 /* From 1. It grows when the scope is set anew. */
	int32_t splice_call;
	uint64_t tick_ns;
	int64_t began_ns;
};

/* A process as the collector knows it. */
struct hook_identity {
	uint64_t start_ticks;
	int32_t pid;
	uint32_t reserved;
};

/* A process as the kernel knows it: cheaper to find, and still there after it has been reaped. */
struct hook_key {
	uint64_t start_ns;
	int32_t global_pid;
	uint32_t reserved;
};

/* The one entry of the map `hook_losses`. */
struct hook_losses {
	uint64_t records;	/* That did not fit in the ring. */
	uint64_t refusals;	/* By a full map. */
	uint64_t refusal_ticks; /* The last of those, as a start time would give it. */
};

enum { NET_TCP_SEND, NET_TCP_RECV, NET_UDP_SEND, NET_UDP_RECV, NET_COUNTERS };

/* A value of the map `net_accounts`. */
struct net_account {
	uint64_t bytes[NET_COUNTERS];
	uint32_t epoch; /* In which the process was last found to be in scope. */
	uint32_t partial;
	struct hook_identity process; /* Last, for hooks_make_room(). */
};

/*
 * One entry of that map stands for the processes that it had no room for, as the life hooks see no
 * other map of the network hooks. From the first refusal it is `partial`, and its start time is
 * that of the last refusal.
 */
#define NET_REFUSED_KEY ((struct hook_key){ .global_pid = -1 })

enum life_record_kind { LIFE_FORK, LIFE_EXEC, LIFE_EXIT, LIFE_REAPED };

struct life_usage {
	uint64_t cpu_ns;
	uint64_t peak_rss_pages;
	uint64_t read_bytes;
	uint64_t write_bytes;
};

/* All that a record of the kind LIFE_REAPED has. */
struct life_record_head {
	struct hook_identity process;
	struct life_usage usage; /* From the exit on. */
	uint32_t kind;
	uint32_t start_bits; /* Two owners of a pid can start in one tick. */
};

/*
 * It is followed by the folders of the cgroup's path, innermost first, and for an exec by the
 * arguments. Each ends in a NUL.
 */
struct life_record {
	struct life_record_head head;
	int64_t time_ns;
	uint64_t net_bytes[NET_COUNTERS];
	char name[16];
	int32_t ppid;
	uint32_t uid;
	uint32_t status; /* As from wait(2). */
	uint16_t cgroup_size;
	uint16_t command_size;
	uint8_t has_cgroup;
	uint8_t command_truncated;
	uint8_t has_net;
	uint8_t net_partial;
	uint8_t has_all_threads; /* In its usage. */
	uint8_t reserved[3];
};
