/*
 * The kernel's counts of a namespace's sockets. A list of TCP or UDP sockets costs a walk of a hash
 * table that the whole machine shares, however few it holds, and the counts cost next to nothing.
 */
#pragma once

#include "sources/sockets/inventory.h"

/* A count that could not be read is UINT64_MAX, which rules nothing out. */
struct census {
	uint64_t used; /* Of every family, bound or not, but for the kernel's own. */
	uint64_t time_wait;
	uint64_t tcp[2]; /* IPv4 and IPv6. These leave out a socket that is only bound. */
	uint64_t udp[2];
	uint64_t raw[2];
};

/* From the texts of net/sockstat and net/sockstat6. */
struct census census_parse(const char *ipv4, const char *ipv6);

/* From an open folder /proc/PID/net. */
struct census census_read(int folder);

bool census_is_empty(const struct census *census);

/* Whether that list is sure to be empty. */
bool census_rules_out(const struct census *census, const struct listing *listing);
