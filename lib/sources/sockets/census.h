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

/* Whether so many listeners are all the TCP sockets, bound ports and half-open ones aside. */
bool census_has_only_listeners(const struct census *census, size_t listeners);

/* Whether the counts of TCP and UDP make up `used`. */
bool census_has_only_ports(const struct census *census);

/* Whether the counts of all protocols do. If need be, reads net/protocols in `folder`. */
bool census_adds_up(const struct census *census, int folder);

/* The sum of the sockets of all protocols, from the text of net/protocols. */
uint64_t census_parse_protocols(const char *text);

/* The TCP segments that the namespace has ever received and sent, from net/snmp. */
uint64_t census_parse_segments(const char *text);
uint64_t census_read_segments(int folder);

/* Whether that list is sure to be empty, bound ports aside. */
bool census_rules_out(const struct census *census, const struct listing *listing);
