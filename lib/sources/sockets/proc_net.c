#include "sources/sockets/proc_net.h"

#include "util/text.h"

/* In the flags and the state of net/unix, which are those of the file and not of the protocol. */
#define UNIX_LISTENING 0x10000
#define UNIX_CONNECTED 3

/* The address is printed as 32-bit words in the machine's byte order. */
static bool parse_endpoint(const char **cursor, int family, struct endpoint *endpoint)
{
	size_t count = family == AF_INET ? 1 : 4;
	size_t length = 0;
	const char *next = text_word(cursor, &length);
	uint32_t words[4];
	uint64_t number;

	if (!next || length != count * 8 + strlen(":0000"))
		return false;
	for (size_t i = 0; i < count; i++, next += 8) {
		char digits[9] = "";
		const char *digit = memcpy(digits, next, 8);

		if (!text_hex(&digit, &number) || *digit)
			return false;
		words[i] = (uint32_t)number;
	}
	if (!text_skip(&next, ":") || !text_hex(&next, &number))
		return false;
	*endpoint = (struct endpoint){ address_from(family, words), (uint16_t)number };
	return true;
}

/* slot: local remote state send:receive timer retransmits uid timeout inode */
static bool parse_inet_line(const char *line, const struct listing *listing, struct socket *socket,
			    struct ip_details *ip)
{
	uint64_t state;
	uint64_t outgoing;
	uint64_t incoming;
	uint64_t inode;

	if (!text_word(&line, NULL) || !parse_endpoint(&line, listing->family, &ip->tuple.local) ||
	    !parse_endpoint(&line, listing->family, &ip->tuple.remote) ||
	    !text_hex(&line, &state) || !text_hex(&line, &outgoing) || !text_skip(&line, ":") ||
	    !text_hex(&line, &incoming))
		return false;
	for (int skipped = 0; skipped < 4; skipped++)
		text_word(&line, NULL);
	if (!text_unsigned(&line, &inode))
		return false;
	socket->inode = (uint32_t)inode;
	socket->type = listing->protocol == PROTOCOL_TCP ? SOCK_STREAM : SOCK_DGRAM;
	socket->state = (uint8_t)state;
	socket->incoming = (uint32_t)incoming;
	socket->outgoing = (uint32_t)outgoing;
	socket->has_queues = true;
	/* A raw socket has no port, and its protocol is printed in that place. */
	if (listing->protocol == PROTOCOL_RAW) {
		socket->type = SOCK_RAW;
		ip->protocol_number = ip->tuple.local.port;
		ip->tuple.local.port = 0;
		ip->tuple.remote.port = 0;
	}
	return true;
}

/* address references type protocol interface running received uid inode */
static bool parse_packet_line(const char *line, struct socket *socket, struct ip_details *ip)
{
	uint64_t type;
	uint64_t protocol;
	int64_t interface;
	uint64_t inode;

	for (int skipped = 0; skipped < 2; skipped++)
		text_word(&line, NULL);
	if (!text_unsigned(&line, &type) || !text_hex(&line, &protocol) ||
	    !text_signed(&line, &interface))
		return false;
	for (int skipped = 0; skipped < 3; skipped++)
		text_word(&line, NULL);
	if (!text_unsigned(&line, &inode))
		return false;
	socket->inode = (uint32_t)inode;
	socket->type = type == SOCK_DGRAM ? SOCK_DGRAM : SOCK_RAW;
	socket->state = SOCKET_CLOSE;
	ip->protocol_number = (uint16_t)protocol;
	ip->interface =
		(uint32_t)interface; /* -1 once the interface has gone, which has no name. */
	return true;
}

/* address: references protocol flags type state inode. Returns what follows, or NULL. */
static const char *parse_unix_numbers(const char *line, struct socket *socket)
{
	uint64_t unused;
	uint64_t flags;
	uint64_t type;
	uint64_t state;
	uint64_t inode;

	if (!text_hex(&line, &unused) || !text_skip(&line, ":") || !text_hex(&line, &unused) ||
	    !text_hex(&line, &unused) || !text_hex(&line, &flags) || !text_hex(&line, &type) ||
	    !text_hex(&line, &state) || !text_unsigned(&line, &inode))
		return NULL;
	socket->inode = (uint32_t)inode;
	socket->type = (uint8_t)type;
	socket->state = state == UNIX_CONNECTED ? SOCKET_ESTABLISHED : SOCKET_CLOSE;
	if (flags & UNIX_LISTENING)
		socket->state = SOCKET_LISTEN;
	return line;
}

/* A name is printed with its newlines, so `*line` moves on to the last line that it takes. */
static bool parse_unix_lines(struct inventory *inventory, const char **line, struct socket *socket)
{
	const char *rest = parse_unix_numbers(*line, socket);
	struct socket other;

	if (!rest || *rest != ' ')
		return rest != NULL;
	for (const char *next; (next = text_next_line(*line)) && !parse_unix_numbers(next, &other);)
		*line = next;
	socket->name =
		inventory_name(inventory, rest + 1, (size_t)(strchrnul(*line, '\n') - (rest + 1)));
	return true;
}

int proc_net_parse(struct inventory *inventory, const struct listing *listing, const char *text)
{
	int error = *text ? 0 : -EBADMSG;

	for (const char *line = text; (line = text_next_line(line));) {
		struct ip_details ip = { 0 };
		struct socket socket = { .ip = &ip,
					 .family = listing->family,
					 .protocol = listing->protocol };
		bool parsed;

		if (listing->protocol == PROTOCOL_UNIX)
			parsed = parse_unix_lines(inventory, &line, &socket);
		else if (listing->protocol == PROTOCOL_PACKET)
			parsed = parse_packet_line(line, &socket, &ip);
		else
			parsed = parse_inet_line(line, listing, &socket, &ip);
		if (!parsed)
			error = -EBADMSG;
		else if (inventory_add(inventory, &socket) < 0)
			return -ENOMEM;
	}
	return error;
}
