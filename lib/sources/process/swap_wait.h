/* The time that a process has waited for pages from swap, which only taskstats tells. */
#pragma once

#include "os/netlink.h"

struct swap_waits {
	struct mnl_socket *socket;
	uint32_t sequence;
	uint16_t family;
};

/* Fails unless questions are answered, which takes CAP_NET_ADMIN. Close it in either case. */
int swap_waits_open(struct swap_waits *waits);
void swap_waits_close(struct swap_waits *waits);

/* Of all threads of a process in our own pid namespace. */
int swap_waits_read(struct swap_waits *waits, int32_t pid, uint64_t *wait_ns);

/* From the payload of the answer. */
bool swap_wait_parse(const void *bytes, size_t length, uint64_t *wait_ns);
