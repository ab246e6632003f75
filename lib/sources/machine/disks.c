/* The source `disks`: the counters of /proc/diskstats, and from sysfs what each device is. */
#include <linux/major.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <isotop/disks.h>

#include "model/snapshot.h"
#include "scan/rate_table.h"
#include "sources/machine/disk_line.h"
#include "sources/machine/sysfs.h"
#include "util/text.h"

/* A logical volume in a thin pool, encrypted, on a RAID of partitions, has fewer. */
#define MOST_LAYERS 12

/* sysfs writes the '/' of a name such as "cciss/c0d0" as '!'. */
static int open_disk(int class, const char *name)
{
	char entry[64];

	snprintf(entry, sizeof(entry), "%s", name);
	for (char *slash = entry; (slash = strchr(slash, '/'));)
		*slash = '!';
	return class < 0 ? class : file_open_directory(class, entry);
}

static bool is_partition(int disk)
{
	return faccessat(disk, "partition", F_OK, 0) == 0;
}

/* The folder of the device that this one lies on, the first of several; or -ENOENT. */
static int open_lower(int disk, bool partition)
{
	if (partition)
		return file_open_directory(disk, "..");

	CLEANUP(directory_close) struct directory lower;
	struct directory_entry entry;

	directory_open(&lower, disk, "slaves");
	if (directory_next(&lower, &entry))
		return file_open_directory(lower.fd, entry.name);
	return lower.error ? lower.error : -ENOENT;
}

static void describe_stack(struct sysfs *sysfs, int disk, struct isotop_disk *row)
{
	CLEANUP(close_fd) int base = -1;
	size_t layers = 0;

	row->partition = is_partition(disk);
	for (bool partition = row->partition; layers < MOST_LAYERS; layers++) {
		int lower = sysfs_note(sysfs, open_lower(layers ? base : disk, partition));

		if (lower < 0)
			break;
		close_fd(&base);
		base = lower;
		partition = is_partition(base);
	}
	row->stacked = layers > row->partition || major(row->device) == LOOP_MAJOR;
	row->base_state = layers ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_NONE;
	if (layers && sysfs_read(sysfs, base, "dev") == 0 &&
	    text_device(&(const char *){ sysfs->text.text }, ":", &row->base_device))
		row->base_state = ISOTOP_STATE_KNOWN;
}

/* Returns the inode of its folder, which is new when the device has been made again; or 0. */
static uint64_t describe(struct sysfs *sysfs, int class, struct isotop_disk *row)
{
	CLEANUP(close_fd) int disk = sysfs_note(sysfs, open_disk(class, row->name));
	struct stat status;
	double sectors;

	row->stacking_state = row->base_state = error_state(LEAST(disk, 0));
	row->size_state = sysfs_number(sysfs, disk, "size", 1, &sectors);
	if (sectors >= 0 && sectors < 0x1p54)
		row->size_bytes = (uint64_t)sectors * DISK_SECTOR_BYTES;
	else
		row->size_state = ISOTOP_STATE_UNREADABLE;
	row->mapper_state = strncmp(row->name, "dm-", strlen("dm-")) == 0 ?
				    sysfs_line(sysfs, disk, "dm/name", &row->mapper_name) :
				    ISOTOP_STATE_NONE;
	if (disk < 0)
		return 0;
	describe_stack(sysfs, disk, row);
	return fstat(disk, &status) == 0 ? status.st_ino : 0;
}

static uint8_t state_of(const struct disk_line *line, enum disk_figure figure)
{
	return line->figure_count > figure ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
}

/* The state of a mean wait, from the seconds waited and the requests ended, each per second. */
static uint8_t find_wait(const struct isotop_disk *row, double waited, double ended, double *mean)
{
	if (row->queue_rate_state != ISOTOP_STATE_KNOWN)
		return row->queue_rate_state;
	if (row->io_rate_state != ISOTOP_STATE_KNOWN)
		return row->io_rate_state;
	if (ended == 0)
		return ISOTOP_STATE_NONE;
	*mean = waited / ended;
	return ISOTOP_STATE_KNOWN;
}

/* The kernel prints the times in 32 bits, and on a 32-bit machine all the figures. */
static int add_rates(struct rate_round *rates, uint64_t inode, uint64_t *figures,
		     struct isotop_disk *row)
{
	const uint64_t key[] = { hash_bytes(row->name, strlen(row->name)), row->device, inode };
	uint8_t *io = &row->io_rate_state;
	uint8_t *queue = &row->queue_rate_state;
	double reading = 0;
	double writing = 0;
	struct rated_counter counters[] = {
		{ &figures[DISK_READ_SECTORS], &row->read_rate, io, DISK_SECTOR_BYTES },
		{ &figures[DISK_WRITE_SECTORS], &row->write_rate, io, DISK_SECTOR_BYTES },
		{ &figures[DISK_READS], &row->read_operation_rate, io },
		{ &figures[DISK_WRITES], &row->write_operation_rate, io },
		{ &figures[DISK_READ_MS], &reading, queue, 1e-3, row->queue_state },
		{ &figures[DISK_WRITE_MS], &writing, queue, 1e-3, row->queue_state },
		{ &figures[DISK_BUSY_MS], &row->busy_percent, queue, 0.1, row->queue_state },
		{ &figures[DISK_QUEUE_MS], &row->queue_length, queue, 1e-3, row->queue_state },
		{ &figures[DISK_DISCARD_SECTORS], &row->discard_rate, &row->discard_rate_state,
		  DISK_SECTOR_BYTES, row->discard_state },
		{ &figures[DISK_FLUSHES], &row->flush_rate, &row->flush_rate_state, 1,
		  row->flush_state },
	};

	for (size_t i = 0; i < COUNT_OF(counters); i++)
		counters[i].wraps_at_32_bits = true;

	int error = rate_round_update(rates, key, sizeof(key), row->reading.time_ns, counters,
				      COUNT_OF(counters));

	/* The busy time moves in ticks, and so can run a little ahead of the clock. */
	row->busy_percent = LEAST(row->busy_percent, 100);
	row->read_wait_state =
		find_wait(row, reading, row->read_operation_rate, &row->read_wait_seconds);
	row->write_wait_state =
		find_wait(row, writing, row->write_operation_rate, &row->write_wait_seconds);
	row->wait_state =
		find_wait(row, reading + writing,
			  row->read_operation_rate + row->write_operation_rate, &row->wait_seconds);
	return error;
}

static void copy_counters(const uint64_t *figures, struct isotop_disk *row)
{
	row->read_bytes = figures[DISK_READ_SECTORS] * DISK_SECTOR_BYTES;
	row->write_bytes = figures[DISK_WRITE_SECTORS] * DISK_SECTOR_BYTES;
	row->read_operations = figures[DISK_READS];
	row->write_operations = figures[DISK_WRITES];
	row->merged_reads = figures[DISK_MERGED_READS];
	row->merged_writes = figures[DISK_MERGED_WRITES];
	row->in_flight = figures[DISK_IN_FLIGHT];
	row->read_seconds = (double)figures[DISK_READ_MS] / 1000;
	row->write_seconds = (double)figures[DISK_WRITE_MS] / 1000;
	row->busy_seconds = (double)figures[DISK_BUSY_MS] / 1000;
	row->discard_bytes = figures[DISK_DISCARD_SECTORS] * DISK_SECTOR_BYTES;
	row->discard_operations = figures[DISK_DISCARDS];
	row->flush_operations = figures[DISK_FLUSHES];
}

static int add_disk(struct sysfs *sysfs, int class, struct rate_round *rates, int64_t time_ns,
		    struct disk_line *line)
{
	struct isotop_disk *row = isotop_scan_add(sysfs->scan, 0, ISOTOP_NO_PROCESS);

	if (!row)
		return -ENOMEM;
	row->reading.time_ns = time_ns;
	row->name = isotop_scan_string(sysfs->scan, line->name, line->name_length);
	row->device = line->device;
	row->queue_state = state_of(line, DISK_QUEUE_MS);
	row->discard_state = state_of(line, DISK_DISCARD_SECTORS);
	row->flush_state = state_of(line, DISK_FLUSHES);

	int error = add_rates(rates, describe(sysfs, class, row), line->figures, row);

	copy_counters(line->figures, row);
	return error ? error : sysfs->exhausted;
}

static int scan_disks(struct isotop_scan *scan, void *state)
{
	CLEANUP(rate_round_end) struct rate_round rates = rate_round_begin(scan, state);
	CLEANUP(sysfs_free) struct sysfs sysfs = { scan };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int root = sysfs_root(scan);
	CLEANUP(close_fd) int class = root < 0 ? root : file_open_directory(root, "class/block");
	int error = file_read(isotop_scan_proc_fd(scan), "diskstats", &text);
	int64_t time_ns = isotop_now_ns();

	if (error)
		isotop_scan_explain(scan, "cannot read /proc/diskstats: %s", error_text(error));
	for (const char *next = text.text; !error && next && *next; next = text_next_line(next)) {
		struct disk_line line;

		if (disk_line_parse(next, &line))
			error = add_disk(&sysfs, class, &rates, time_ns, &line);
		else
			isotop_scan_explain(scan, "a line of /proc/diskstats is malformed");
	}
	return error;
}

size_t isotop_snapshot_disk_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_DISKS, 0);
}

const struct isotop_disk *isotop_snapshot_disk(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_DISKS, 0, index);
}

#define OWN(...) ISOTOP_COLUMN(isotop_disk, __VA_ARGS__)
#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_disk, __VA_ARGS__)

static const struct isotop_column columns[] = {
	OWN(name, "", 0, "The kernel's name for it"),
	COLUMN(mapper, mapper_name, "", ISOTOP_INFO, "Its name in /dev/mapper"),
	OWN(device, "", ISOTOP_OBJECT, "Its device number"),
	COLUMN(stacking, partition, "", 0, "Whether it is a partition"),
	COLUMN(stacking, stacked, "", 0, "Whether it lies on other devices, or on a file"),
	COLUMN(base, base_device, "", ISOTOP_WITHIN,
	       "The whole disk at the bottom of its stack, or the first of them"),
	COLUMN(size, size_bytes, "bytes", ISOTOP_AMOUNT, "Its size"),
	OWN(read_bytes, "bytes", ISOTOP_COUNTER, "Read from it"),
	OWN(write_bytes, "bytes", ISOTOP_COUNTER, "Written to it"),
	COLUMN(io_rate, read_rate, "bytes/s", ISOTOP_AMOUNT, "The rate of read_bytes"),
	COLUMN(io_rate, write_rate, "bytes/s", ISOTOP_AMOUNT, "The rate of write_bytes"),
	OWN(read_operations, "", ISOTOP_COUNTER, "Reads that have ended"),
	OWN(write_operations, "", ISOTOP_COUNTER, "Writes that have ended"),
	COLUMN(io_rate, read_operation_rate, "1/s", ISOTOP_AMOUNT, "The rate of read_operations"),
	COLUMN(io_rate, write_operation_rate, "1/s", ISOTOP_AMOUNT, "The rate of write_operations"),
	COLUMN(queue, merged_reads, "", ISOTOP_COUNTER, "Reads that were joined to a neighbour"),
	COLUMN(queue, merged_writes, "", ISOTOP_COUNTER, "Writes that were joined to a neighbour"),
	COLUMN(queue, read_seconds, "seconds", ISOTOP_COUNTER, "Time that all reads have taken"),
	COLUMN(queue, write_seconds, "seconds", ISOTOP_COUNTER, "Time that all writes have taken"),
	COLUMN(queue, busy_seconds, "seconds", ISOTOP_COUNTER, "Time with a request in flight"),
	COLUMN(queue, in_flight, "", ISOTOP_AMOUNT, "Requests in flight"),
	COLUMN(queue_rate, busy_percent, "percent", 0,
	       "With a request in flight, since the cycle before"),
	COLUMN(queue_rate, queue_length, "", ISOTOP_AMOUNT,
	       "The mean of in_flight since the cycle before"),
	COLUMN(wait, wait_seconds, "seconds", 0,
	       "The mean time of a read or write since the cycle before"),
	COLUMN(read_wait, read_wait_seconds, "seconds", 0, "The same of a read"),
	COLUMN(write_wait, write_wait_seconds, "seconds", 0, "The same of a write"),
	COLUMN(discard, discard_bytes, "bytes", ISOTOP_COUNTER, "Discarded"),
	COLUMN(discard, discard_operations, "", ISOTOP_COUNTER, "Discards that have ended"),
	COLUMN(discard_rate, discard_rate, "bytes/s", ISOTOP_AMOUNT, "The rate of discard_bytes"),
	COLUMN(flush, flush_operations, "", ISOTOP_COUNTER, "Flushes of its cache"),
	COLUMN(flush_rate, flush_rate, "1/s", ISOTOP_AMOUNT, "The rate of flush_operations"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "disks",
	  .description = "One row for each block device and partition",
	  .flags = ISOTOP_TABLE_METRICS,
	  .keys = "name",
	  .default_columns =
		  "name size_bytes busy_percent read_rate write_rate read_operation_rate "
		  "write_operation_rate wait_seconds * mapper_name",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_disk) },
	{ 0 },
};

const struct isotop_source disks_source = {
	.name = "disks",
	.description = "Block devices: their traffic, and how busy they are",
	.bit = ISOTOP_SOURCE_DISKS,
	.tables = tables,
	.setup = rate_table_setup,
	.scan = scan_disks,
	.teardown = rate_table_teardown,
};
