/* IP addresses. IPv4 is held in mapped form, so that both ends of a dual-stack connection agree. */
#pragma once

#include <netinet/in.h>

#include "util/base.h"

struct address {
	uint8_t bytes[16];
};

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

/* From 4 bytes for AF_INET, and otherwise 16, in network order. */
struct address address_from(int family, const void *bytes);

bool address_parse(const char *text, struct address *address);

/* IPv4 comes out dotted, with no prefix. */
struct address_text address_format(const struct address *address);

bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);

/* Whether it has no meaning outside one machine, link, site or provider. */
bool address_is_private(const struct address *address);
