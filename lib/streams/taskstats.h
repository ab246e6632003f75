/* Taskstats: the kernel's record of what each thread had used when it ended. */
#pragma once

#include "streams/connector.h"
#include "util/map.h"

struct task_record {
	int32_t tid;
	char name[TASK_NAME_SIZE];
	int64_t received_ns;
	uint64_t lifetime_ns;
	uint64_t cpu_ns;
	uint64_t peak_rss_bytes; /* 0 for a kernel thread, or a kernel that does not count it. */
	uint64_t read_bytes;
	uint64_t write_bytes;
};

struct taskstats_feed {
	struct listener listener;
	struct map early; /* By tid: records that were read on the way to another. */
	uint16_t family;
	char cpus[256]; /* Those that we are registered for; empty if none. */
};

/* Read the payload of a netlink message. False if it is malformed or its layout is unknown. */
bool taskstats_parse(const void *bytes, size_t length, struct task_record *record);

/* -EPERM without CAP_NET_ADMIN, -EPROTO for an unknown layout. If it fails, it is left closed. */
int taskstats_open(struct taskstats_feed *feed, int buffer_bytes);
void taskstats_close(struct taskstats_feed *feed);

/* The record of a thread whose exit the connector has told of. It was sent first, or is lost. */
bool taskstats_take(struct taskstats_feed *feed, int32_t tid, struct task_record *record);

/* A tid has a new owner since that time, which must not get a record that nobody took. */
void taskstats_forget(struct taskstats_feed *feed, int32_t tid, int64_t time_ns);

/* Drop all that waits, after the notices that it belongs to were lost. */
void taskstats_discard(struct taskstats_feed *feed);
