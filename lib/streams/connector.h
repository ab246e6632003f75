/* The proc connector: the kernel's notice of every task that starts, execs or ends. */
#pragma once

#include "streams/listener.h"

#define TASK_NAME_SIZE 16

enum notice_kind { NOTICE_ACK, NOTICE_FORK, NOTICE_EXEC, NOTICE_RENAME, NOTICE_EXIT };

/* About one thread, which is the main one if tid equals pid. */
struct notice {
	enum notice_kind kind;
	int64_t time_ns;
	int32_t tid;
	int32_t pid;
	int32_t ppid;	 /* Of a fork or an exit; 0 if the kernel no longer knew. */
	uint32_t status; /* Of an exit, as from wait(2). Of an ack, an errno. */
	uint32_t ack;	 /* One more than the number in the request. */
	char name[TASK_NAME_SIZE];
};

struct connector {
	struct listener listener;
	int64_t clock_offset_ns; /* From the kernel's clock to that of our time namespace. */
	unsigned requests;	 /* To listen. Each may have counted, answered or not. */
};

/* Read the payload of a netlink message. False if it is malformed or of no interest. */
bool connector_parse(const void *bytes, size_t length, struct notice *notice);

/* Close it even if this fails. */
int connector_open(struct connector *connector, int buffer_bytes);
void connector_close(struct connector *connector);

/* -ECONNREFUSED outside the first pid, user and network namespaces; -ENOBUFS if it cannot tell. */
int connector_subscribe(struct connector *connector);

/* False if none waits. */
bool connector_next(struct connector *connector, struct notice *notice);
