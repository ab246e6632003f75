#include "sources/sockets/census.h"

#include "util/text.h"

/* A line is "TCP: inuse 1 orphan 0 tw 0". */
static uint64_t count_of(const char *text, const char *line, const char *name)
{
	const char *cursor = text_find_key(text, line);
	uint64_t count;

	while (cursor && !text_skip(&cursor, name)) {
		if (!text_word(&cursor, NULL))
			return UINT64_MAX;
	}
	return cursor && text_unsigned(&cursor, &count) ? count : UINT64_MAX;
}

struct census census_parse(const char *ipv4, const char *ipv6)
{
	return (struct census){
		.used = count_of(ipv4, "sockets", "used "),
		.time_wait = count_of(ipv4, "TCP", "tw "),
		.tcp = { count_of(ipv4, "TCP", "inuse "), count_of(ipv6, "TCP6", "inuse ") },
		.udp = { count_of(ipv4, "UDP", "inuse "), count_of(ipv6, "UDP6", "inuse ") },
		.raw = { count_of(ipv4, "RAW", "inuse "), count_of(ipv6, "RAW6", "inuse ") },
	};
}

struct census census_read(int folder)
{
	CLEANUP(buffer_free) struct buffer ipv4 = { 0 };
	CLEANUP(buffer_free) struct buffer ipv6 = { 0 };

	if (folder < 0 || file_read_record(folder, "sockstat", &ipv4))
		return census_parse("", "");

	int error = file_read_record(folder, "sockstat6", &ipv6);

	/* A kernel without IPv6 has no such file, and no such sockets. */
	if (error == -ENOENT)
		return census_parse(ipv4.text, "TCP6: inuse 0\nUDP6: inuse 0\nRAW6: inuse 0\n");
	return census_parse(ipv4.text, error ? "" : ipv6.text);
}

bool census_is_empty(const struct census *census)
{
	return !(census->used | census->time_wait | census->tcp[0] | census->tcp[1] |
		 census->udp[0] | census->udp[1] | census->raw[0] | census->raw[1]);
}

bool census_rules_out(const struct census *census, const struct listing *listing)
{
	bool is_ipv6 = listing->family == AF_INET6;

	switch (listing->protocol) {
	case PROTOCOL_TCP:
		/* Any socket in `used` may be a TCP socket that is only bound. */
		return !(census->used | census->time_wait | census->tcp[is_ipv6]);
	case PROTOCOL_UDP:
		return !census->udp[is_ipv6];
	case PROTOCOL_RAW:
		return !census->raw[is_ipv6];
	default:
		return !census->used;
	}
}
