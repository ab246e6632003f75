#include "os/address.h"

#include <arpa/inet.h>

#define IPV4_AT 12

/* clang-format off */
#define IPV4_RANGE(first, second, bits) \
	{ { { [10] = 0xff, 0xff, first, second } }, IPV4_AT * 8 + (bits) }
/* clang-format on */

struct range {
	struct address start;
	unsigned bits;
};

static const struct range ipv4 = IPV4_RANGE(0, 0, 0);
static const struct range loopbacks[] = { IPV4_RANGE(127, 0, 8), { { { [15] = 1 } }, 128 } };
static const struct range privates[] = {
	IPV4_RANGE(10, 0, 8),	    IPV4_RANGE(172, 16, 12),
	IPV4_RANGE(192, 168, 16),   IPV4_RANGE(100, 64, 10), /* Behind a provider's NAT. */
	IPV4_RANGE(169, 254, 16),			     /* Link-local. */
	{ { { 0xfe, 0x80 } }, 10 },			     /* Link-local. */
	{ { { 0xfc } }, 7 },				     /* Unique local. */
};

static bool range_has(const struct range *range, const struct address *address)
{
	unsigned whole = range->bits / 8;
	unsigned rest = range->bits % 8;

	if (memcmp(address->bytes, range->start.bytes, whole) != 0)
		return false;
	return !rest || (address->bytes[whole] ^ range->start.bytes[whole]) >> (8 - rest) == 0;
}

struct address address_from(int family, const void *bytes)
{
	struct address address = ipv4.start;

	if (family == AF_INET)
		memcpy(address.bytes + IPV4_AT, bytes, sizeof(address.bytes) - IPV4_AT);
	else
		memcpy(address.bytes, bytes, sizeof(address.bytes));
	return address;
}

bool address_parse(const char *text, struct address *address)
{
	*address = ipv4.start;
	return inet_pton(AF_INET, text, address->bytes + IPV4_AT) == 1 ||
	       inet_pton(AF_INET6, text, address->bytes) == 1;
}

struct address_text address_format(const struct address *address)
{
	struct address_text out = { "" };

	if (address_is_ipv4(address))
		inet_ntop(AF_INET, address->bytes + IPV4_AT, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address->bytes, out.text, sizeof(out.text));
	return out;
}

bool address_is_ipv4(const struct address *address)
{
	return range_has(&ipv4, address);
}

bool address_is_loopback(const struct address *address)
{
	return range_has(&loopbacks[0], address) || range_has(&loopbacks[1], address);
}

bool address_is_private(const struct address *address)
{
	for (size_t i = 0; i < COUNT_OF(privates); i++) {
		if (range_has(&privates[i], address))
			return true;
	}
	return address_is_loopback(address);
}
