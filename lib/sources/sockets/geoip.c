#if HAVE_LIBMAXMINDDB

#include "sources/sockets/geoip.h"

#include <math.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "os/file.h"

/* The copy is held in memory. City databases take a tenth of this or less. */
#define LARGEST_BYTES (INT64_C(1) << 31)
/* How many records may lack a place before a database is taken to be of another kind. */
#define RECORDS_TO_TRY 1000

struct record {
	MMDB_entry_s entry;
	bool corrupt;
};

static MMDB_entry_data_s find_value(struct record *record, const char *const *path)
{
	MMDB_entry_data_s value = { 0 };
	int status = MMDB_aget_value(&record->entry, &value, path);

	if (status == MMDB_SUCCESS && value.has_data)
		return value;
	if (status != MMDB_SUCCESS && status != MMDB_LOOKUP_PATH_DOES_NOT_MATCH_DATA_ERROR &&
	    status != MMDB_INVALID_LOOKUP_PATH_ERROR)
		record->corrupt = true;
	return (MMDB_entry_data_s){ 0 };
}

static struct place_text find_text(struct record *record, const char *const *path)
{
	MMDB_entry_data_s value = find_value(record, path);

	if (value.type != MMDB_DATA_TYPE_UTF8_STRING || !value.data_size)
		return (struct place_text){ 0 };
	return (struct place_text){ value.utf8_string, value.data_size };
}

static double find_degrees(struct record *record, const char *key)
{
	MMDB_entry_data_s value = find_value(record, (const char *[]){ "location", key, NULL });

	if (value.type == MMDB_DATA_TYPE_FLOAT)
		return value.float_value;
	return value.type == MMDB_DATA_TYPE_DOUBLE ? value.double_value : NAN;
}

static int parse_place(MMDB_entry_s entry, struct place *place)
{
	struct record record = { entry, false };

	place->city = find_text(&record, (const char *[]){ "city", "names", "en", NULL });
	place->country = find_text(&record, (const char *[]){ "country", "iso_code", NULL });
	place->latitude = find_degrees(&record, "latitude");
	place->longitude = find_degrees(&record, "longitude");
	place->has_coordinates = fabs(place->latitude) <= 90 && fabs(place->longitude) <= 180;
	return record.corrupt ? -EBADMSG : 0;
}

int database_find(const MMDB_s *database, const struct address *address, struct place *place)
{
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} key = { .ipv6.sin6_family = AF_INET6 };
	int status;

	if (address_is_ipv4(address)) {
		key.ipv4.sin_family = AF_INET;
		memcpy(&key.ipv4.sin_addr, address->bytes + 12, sizeof(key.ipv4.sin_addr));
	} else {
		memcpy(&key.ipv6.sin6_addr, address->bytes, sizeof(key.ipv6.sin6_addr));
	}

	MMDB_lookup_result_s found = MMDB_lookup_sockaddr(database, &key.any, &status);

	*place = (struct place){ 0 };
	if (status != MMDB_SUCCESS)
		return status == MMDB_IPV6_LOOKUP_IN_IPV4_DATABASE_ERROR ? 0 : -EBADMSG;
	return found.found_entry ? parse_place(found.entry, place) : 0;
}

/* Each publisher names its kinds differently, so the records decide. */
static bool has_places(const MMDB_s *database)
{
	MMDB_search_node_s node;
	struct place place;
	unsigned tried = 0;

	for (uint32_t i = 0;
	     tried < RECORDS_TO_TRY && MMDB_read_node(database, i, &node) == MMDB_SUCCESS; i++) {
		const uint8_t types[] = { node.left_record_type, node.right_record_type };
		const MMDB_entry_s entries[] = { node.left_record_entry, node.right_record_entry };

		for (size_t side = 0; side < COUNT_OF(types); side++) {
			if (types[side] != MMDB_RECORD_TYPE_DATA)
				continue;
			if (parse_place(entries[side], &place) == 0 && place_is_known(&place))
				return true;
			tried++;
		}
	}
	return false;
}

/* libmaxminddb maps what it opens, and a mapped file that is cut short raises SIGBUS. */
static int sealed_copy(int file, off_t size)
{
	int copy = file_create_in_memory("isotop-geoip", (uint64_t)size);
	ssize_t sent = 1;

	if (copy < 0)
		return copy;
	for (off_t at = 0; at < size && sent > 0;)
		sent = sendfile(copy, file, &at, (size_t)(size - at));
	if (sent >= 0 &&
	    fcntl(copy, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0)
		return copy;

	int error = last_error();

	close(copy);
	return error;
}

static int failed(struct buffer *problem, const char *what, int error)
{
	buffer_format(problem, "cannot be %s: %s", what, error_text(error));
	return error;
}

static int rejected(struct buffer *problem, const char *why)
{
	buffer_add(problem, why);
	return -EBADMSG;
}

static int open_copy(int copy, MMDB_s *database, struct buffer *problem)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", copy);

	int status = MMDB_open(path, MMDB_MODE_MMAP, database);

	if (status == MMDB_FILE_OPEN_ERROR || status == MMDB_IO_ERROR)
		return failed(problem, "mapped through /proc/thread-self/fd", last_error());
	if (status == MMDB_OUT_OF_MEMORY_ERROR)
		return failed(problem, "loaded", -ENOMEM);
	if (status != MMDB_SUCCESS) {
		buffer_format(problem, "is truncated or not a MaxMind database: %s",
			      MMDB_strerror(status));
		return -EBADMSG;
	}
	if (has_places(database))
		return 0;
	buffer_format(problem, "is of the kind '%s', which has no cities or countries",
		      database->metadata.database_type);
	MMDB_close(database);
	return -EBADMSG;
}

int database_open(const char *path, MMDB_s *database, struct buffer *problem)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return failed(problem, "opened", last_error());
	if (!S_ISREG(status.st_mode))
		return rejected(problem, "is not a regular file");
	if (status.st_size == 0 || status.st_size >= LARGEST_BYTES)
		return rejected(problem, status.st_size ? "is 2 GiB or larger" : "is empty");

	CLEANUP(close_fd) int file = file_open(AT_FDCWD, path);

	if (file < 0)
		return failed(problem, "opened", file);

	CLEANUP(close_fd) int copy = sealed_copy(file, status.st_size);

	if (copy < 0)
		return failed(problem, "copied into memory", copy);
	return open_copy(copy, database, problem);
}

#endif
