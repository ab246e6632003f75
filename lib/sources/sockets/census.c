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

static uint64_t add_counts(uint64_t one, uint64_t other)
{
	return one > UINT64_MAX - other ? UINT64_MAX : one + other;
}

bool census_has_only_listeners(const struct census *census, size_t listeners)
{
	return !census->time_wait && add_counts(census->tcp[0], census->tcp[1]) == listeners;
}

bool census_has_only_ports(const struct census *census)
{
	return census->used != UINT64_MAX && !(census->raw[0] | census->raw[1]) &&
	       census->used == add_counts(add_counts(census->tcp[0], census->tcp[1]),
					  add_counts(census->udp[0], census->udp[1]));
}

/* Under a heading, each line is "name size sockets" and more. */
uint64_t census_parse_protocols(const char *text)
{
	uint64_t sum = text_next_line(text) ? 0 : UINT64_MAX;

	for (const char *line = text; (line = text_next_line(line));) {
		const char *cursor = line;
		uint64_t size;
		uint64_t count;

		if (!text_word(&cursor, NULL) || !text_unsigned(&cursor, &size) ||
		    !text_unsigned(&cursor, &count))
			return UINT64_MAX;
		sum = add_counts(sum, count);
	}
	return sum;
}

bool census_adds_up(const struct census *census, int folder)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	if (census_has_only_ports(census))
		return true;
	/* Sockets have come and gone since the census, ours among them. */
	if (census->used == UINT64_MAX || file_read_record(folder, "sockstat", &text))
		return false;

	uint64_t used = census_parse(text.text, "").used;

	return used != UINT64_MAX && !file_read(folder, "protocols", &text) &&
	       census_parse_protocols(text.text) == used;
}

/* A line "Tcp:" of names is followed by one of their values. */
uint64_t census_parse_segments(const char *text)
{
	const char *names = text_find_key(text, "Tcp");
	const char *values = names ? text_next_line(names) : NULL;
	uint64_t sum = 0;
	int found = 0;

	if (!values || !text_skip(&values, "Tcp:"))
		return UINT64_MAX;
	for (const char *name; (name = text_word(&names, NULL));) {
		const char *value = text_word(&values, NULL);
		uint64_t count;

		if (!text_skip(&name, "InSegs ") && !text_skip(&name, "OutSegs "))
			continue;
		if (!value || !text_unsigned(&value, &count))
			return UINT64_MAX;
		sum = add_counts(sum, count);
		found++;
	}
	return found == 2 ? sum : UINT64_MAX;
}

uint64_t census_read_segments(int folder)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	return file_read(folder, "snmp", &text) ? UINT64_MAX : census_parse_segments(text.text);
}

bool census_rules_out(const struct census *census, const struct listing *listing)
{
	bool is_ipv6 = listing->family == AF_INET6;

	switch (listing->protocol) {
	case PROTOCOL_TCP:
		return !(census->time_wait | census->tcp[is_ipv6]);
	case PROTOCOL_UDP:
		return !census->udp[is_ipv6];
	case PROTOCOL_RAW:
		return !census->raw[is_ipv6];
	default:
		return !census->used;
	}
}
