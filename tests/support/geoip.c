#include "support/geoip.h"

#include "os/address.h"
#include "support/support.h"
#include "util/buffer.h"

enum type { STRING = 2, DOUBLE = 3, UINT16 = 5, UINT32 = 6, MAP = 7, UINT64 = 9, ARRAY = 11 };

#define NODE_COUNT 512
#define SEPARATOR_BYTES 16

/* A branch is 0 while it leads nowhere, a node below NODE_COUNT, and otherwise a record. */
struct tree {
	uint32_t branches[NODE_COUNT][2];
	uint32_t used;
};

static void put_big_endian(struct buffer *out, uint64_t number, unsigned size)
{
	while (size--)
		buffer_append(out, &(char){ (char)(number >> 8 * size) }, 1);
}

static void put_head(struct buffer *out, enum type type, size_t size)
{
	require(size < 29);
	if (type <= MAP)
		put_big_endian(out, type << 5 | size, 1);
	else
		put_big_endian(out, size << 8 | (type - MAP), 2);
}

static void put_string(struct buffer *out, const char *text)
{
	put_head(out, STRING, strlen(text));
	buffer_add(out, text);
}

static void put_key(struct buffer *out, const char *key, enum type type, size_t size)
{
	put_string(out, key);
	put_head(out, type, size);
}

static void put_number(struct buffer *out, const char *key, enum type type, uint64_t number,
		       unsigned size)
{
	put_key(out, key, type, size);
	put_big_endian(out, number, size);
}

static void put_double(struct buffer *out, const char *key, double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	put_number(out, key, DOUBLE, bits, sizeof(bits));
}

static void put_record(struct buffer *out, const struct geoip_entry *entry)
{
	if (entry->corrupt) {
		/* A pointer far beyond the end of the file. */
		put_big_endian(out, 0x387fffffff, 5);
		return;
	}
	put_head(out, MAP, !!entry->city + !!entry->country + (entry->latitude != 0));
	if (entry->city) {
		put_key(out, "city", MAP, 1);
		put_key(out, "names", MAP, 1);
		put_string(out, "en");
		put_string(out, entry->city);
	}
	if (entry->country) {
		put_key(out, "country", MAP, 1);
		put_string(out, "iso_code");
		put_string(out, entry->country);
	}
	if (entry->latitude != 0) {
		put_key(out, "location", MAP, 2);
		put_double(out, "latitude", entry->latitude);
		put_double(out, "longitude", entry->longitude);
	}
}

static void put_metadata(struct buffer *out, const char *kind, int ip_version)
{
	buffer_add(out, "\xab\xcd\xefMaxMind.com");
	put_head(out, MAP, 9);
	put_number(out, "node_count", UINT32, NODE_COUNT, 4);
	put_number(out, "record_size", UINT16, 24, 2);
	put_number(out, "ip_version", UINT16, (uint64_t)ip_version, 2);
	put_number(out, "binary_format_major_version", UINT16, 2, 2);
	put_number(out, "binary_format_minor_version", UINT16, 0, 2);
	put_number(out, "build_epoch", UINT64, GEOIP_BUILT_UNIX, 8);
	put_key(out, "languages", ARRAY, 0);
	put_key(out, "description", MAP, 0);
	put_string(out, "database_type");
	put_string(out, kind);
}

/* An IPv6 tree has the IPv4 addresses below 96 zero bits. */
static void insert(struct tree *tree, int ip_version, const char *network, size_t record_offset)
{
	int length = (int)strcspn(network, "/");
	unsigned long end = strtoul(network + length + 1, NULL, 10);
	struct address address;
	uint32_t node = 0;

	require(address_parse(test_format("%.*s", length, network), &address));
	if (address_is_ipv4(&address)) {
		memset(address.bytes, 0, 12);
		end += 96;
	}
	for (unsigned bit = ip_version == 4 ? 96 : 0; bit < end; bit++) {
		uint32_t *branch =
			&tree->branches[node][address.bytes[bit / 8] >> (7 - bit % 8) & 1];

		require(node < NODE_COUNT - 1);
		if (bit + 1 == end)
			*branch = (uint32_t)(NODE_COUNT + SEPARATOR_BYTES + record_offset);
		else if (!*branch)
			*branch = ++tree->used;
		node = *branch;
	}
}

const char *geoip_write(const char *name, const char *kind, int ip_version,
			const struct geoip_entry *entries)
{
	CLEANUP(buffer_free) struct buffer records = { 0 };
	CLEANUP(buffer_free) struct buffer file = { 0 };
	struct tree tree = { 0 };

	for (; entries->network; entries++) {
		insert(&tree, ip_version, entries->network, records.length);
		put_record(&records, entries);
	}
	for (size_t i = 0; i < (size_t)NODE_COUNT * 2; i++) {
		uint32_t branch = tree.branches[i / 2][i % 2];

		put_big_endian(&file, branch ? branch : NODE_COUNT, 3);
	}
	buffer_append(&file, (char[SEPARATOR_BYTES]){ 0 }, SEPARATOR_BYTES);
	buffer_append(&file, records.text, records.length);
	put_metadata(&file, kind, ip_version);
	require(!file.failed && !records.failed);
	scratch_write_bytes(name, file.text, file.length);
	return scratch_path("%s", name);
}
