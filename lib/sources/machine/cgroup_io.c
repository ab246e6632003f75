#include "sources/machine/cgroup_io.h"

#include <stdio.h>
#include <sys/sysmacros.h>

#include "os/file.h"
#include "util/map.h"
#include "util/text.h"

/* A logical volume in a thin pool, encrypted, on a RAID, over multipath, has fewer. */
#define MOST_LAYERS 8

static bool parse_bytes(const char *cursor, struct io_bytes *bytes)
{
	while (text_word(&cursor, NULL)) {
		if ((text_skip(&cursor, "rbytes=") || text_skip(&cursor, "Read ")) &&
		    !text_unsigned(&cursor, &bytes->read))
			return false;
		if ((text_skip(&cursor, "wbytes=") || text_skip(&cursor, "Write ")) &&
		    !text_unsigned(&cursor, &bytes->written))
			return false;
	}
	return true;
}

/* Only the devices that have moved some bytes. v1 has several lines for each. */
static int parse_devices(const char *text, struct map *devices)
{
	for (const char *line = text; line; line = text_next_line(line)) {
		struct io_bytes bytes = { 0 };
		uint64_t device;

		if (!parse_bytes(line, &bytes))
			return -EBADMSG;
		if (!text_device(&(const char *){ line }, ":", &device) ||
		    (!bytes.read && !bytes.written))
			continue;

		struct io_bytes *total = map_insert(devices, &device);

		if (!total)
			return -ENOMEM;
		total->read += bytes.read;
		total->written += bytes.written;
	}
	return 0;
}

/*
 * For the folder of a device in sysfs: 1 if the device is listed and its bytes have been added, 0
 * if not, or an error. A partition is listed as its disk.
 */
static int add_if_listed(int folder, const struct map *devices, struct io_bytes *sum)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	bool is_partition = faccessat(folder, "partition", F_OK, 0) == 0;
	int error = file_read_record(folder, is_partition ? "../dev" : "dev", &text);
	const struct io_bytes *bytes;
	uint64_t device;

	if (error || !text_device(&(const char *){ text.text }, ":", &device) ||
	    !(bytes = map_find(devices, &device)))
		return error;
	sum->read += bytes->read;
	sum->written += bytes->written;
	return 1;
}

/* Add the bytes of the nearest listed devices below a device. Fails only for exhaustion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_below(int at, const char *slaves, const struct map *devices, int layers,
		     struct io_bytes *sum)
{
	CLEANUP(directory_close) struct directory below;
	struct directory_entry entry;

	directory_open(&below, at, slaves);
	while (layers > 0 && directory_next(&below, &entry)) {
		CLEANUP(close_fd) int folder = file_open_directory(below.fd, entry.name);
		int result = folder < 0 ? folder : add_if_listed(folder, devices, sum);

		if (result == 0)
			result = add_below(folder, "slaves", devices, layers - 1, sum);
		if (error_is_exhaustion(result))
			return result;
	}
	return error_is_exhaustion(below.error) ? below.error : 0;
}

int cgroup_io_sum(const char *text, int sys_fd, struct io_bytes *sum)
{
	CLEANUP(map_free) struct map devices = MAP(uint64_t, struct io_bytes);
	int error = parse_devices(text, &devices);
	const struct io_bytes *bytes;
	const void *key;

	*sum = (struct io_bytes){ 0 };
	for (size_t position = 0; !error && (bytes = map_next(&devices, &position, &key));) {
		uint64_t device = *(const uint64_t *)key;
		struct io_bytes below = { 0 };
		char path[64];

		snprintf(path, sizeof(path), "dev/block/%u:%u/slaves", major(device),
			 minor(device));

		if (devices.count > 1)
			error = add_below(sys_fd, path, &devices, MOST_LAYERS, &below);
		/* Some layers, such as RAID 5, pass writes down without their cgroup. */
		sum->read += excess(bytes->read, below.read);
		sum->written += excess(bytes->written, below.written);
	}
	return error;
}
