/* The source `system_detail`: the files about the whole machine that a sample does not read. */
#include "model/snapshot.h"
#include "os/pressure.h"
#include "scan/rate_table.h"
#include "sources/machine/sysfs.h"
#include "sources/machine/system_files.h"
#include "util/text.h"

enum { SYSTEM_PART, CPU_PARTS };

/* Leaves the file in `sysfs->text`. A container may have a file of a hung daemon over it. */
static enum isotop_state read_proc(struct sysfs *sysfs, const char *path)
{
	struct isotop_scan *scan = sysfs->scan;

	buffer_clear(&sysfs->text);

	int error = scan_enter_shared(scan, path) ?
			    file_read(isotop_scan_proc_fd(scan), path, &sysfs->text) :
			    -EBUSY;

	isotop_scan_leave(scan);
	return error_state(sysfs_note(sysfs, error));
}

static void read_irq_pressure(struct sysfs *sysfs, struct isotop_system_detail *part)
{
	struct pressure_history history = { .state = read_proc(sysfs, "pressure/irq") };

	if (history.state == ISOTOP_STATE_KNOWN)
		history = pressure_parse_history(buffer_text(&sysfs->text), "full");
	part->irq_pressure_state = history.state;
	part->irq_pressure_full_percent = history.percent_10s;
	part->irq_pressure_full_60s_percent = history.percent_60s;
	part->irq_pressure_full_300s_percent = history.percent_300s;
	part->irq_pressure_full_seconds = history.seconds;
}

static void read_zram(struct sysfs *sysfs, struct isotop_system_detail *part)
{
	CLEANUP(directory_close) struct directory disks;
	struct directory_entry entry;

	part->zram_state = ISOTOP_STATE_UNSUPPORTED;
	directory_open(&disks, sysfs_root(sysfs->scan), "block");
	while (part->zram_state != ISOTOP_STATE_UNREADABLE && directory_next(&disks, &entry)) {
		if (strncmp(entry.name, "zram", strlen("zram")) != 0)
			continue;

		CLEANUP(close_fd) int disk = file_open_directory(disks.fd, entry.name);
		double bytes;
		bool valid =
			sysfs_number(sysfs, disk, "disksize", 1, &bytes) == ISOTOP_STATE_KNOWN &&
			bytes >= 0 && sysfs_read(sysfs, disk, "mm_stat") == 0 &&
			zram_parse(buffer_text(&sysfs->text), part);

		part->zram_state = valid ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
		part->zram_total_bytes += valid ? (uint64_t)bytes : 0;
	}
	sysfs_note(sysfs, disks.error);
}

static int add_rates(struct rate_round *rates, struct isotop_system_detail *part)
{
	uint8_t *paging = &part->paging_rate_state;
	uint8_t *swapping = &part->swapping_rate_state;
	const struct rated_counter counters[] = {
		{ &part->page_in_bytes, &part->page_in_rate, paging, 1, part->paging_state },
		{ &part->page_out_bytes, &part->page_out_rate, paging, 1, part->paging_state },
		{ &part->page_faults, &part->page_fault_rate, paging, 1, part->paging_state },
		{ &part->major_page_faults, &part->major_page_fault_rate, paging, 1,
		  part->paging_state },
		{ &part->swap_in_bytes, &part->swap_in_rate, swapping, 1, part->swapping_state },
		{ &part->swap_out_bytes, &part->swap_out_rate, swapping, 1, part->swapping_state },
		{ &part->arc_hits, &part->arc_hit_rate, &part->arc_rate_state, 1, part->arc_state },
		{ &part->arc_misses, &part->arc_miss_rate, &part->arc_rate_state, 1,
		  part->arc_state },
	};

	return rate_round_update(rates, "", 1, part->reading.time_ns, counters, COUNT_OF(counters));
}

static int add_system_part(struct sysfs *sysfs, struct rate_round *rates)
{
	const struct procfs *procfs = scan_procfs(sysfs->scan);
	struct isotop_system_detail *part =
		isotop_scan_add(sysfs->scan, SYSTEM_PART, ISOTOP_NO_PROCESS);

	if (!part)
		return -ENOMEM;

	enum isotop_state read = read_proc(sysfs, "vmstat");

	vmstat_parse(buffer_text(&sysfs->text), read, procfs->page_bytes, part);
	read = read_proc(sysfs, "spl/kstat/zfs/arcstats");
	arcstats_parse(sysfs->text.text, read, part);
	read = read_proc(sysfs, "sys/fs/file-nr");
	file_count_parse(buffer_text(&sysfs->text), read, part);
	part->host_name_state =
		sysfs_line(sysfs, procfs->fd, "sys/kernel/hostname", &part->host_name);
	part->kernel_release_state =
		sysfs_line(sysfs, procfs->fd, "sys/kernel/osrelease", &part->kernel_release);
	read_irq_pressure(sysfs, part);
	read_zram(sysfs, part);
	return add_rates(rates, part);
}

/* The kernel writes -1 where the platform does not tell. */
static uint8_t read_id(struct sysfs *sysfs, int folder, const char *name, uint32_t *id)
{
	double number;
	enum isotop_state state = sysfs_number(sysfs, folder, name, 1, &number);

	if (state == ISOTOP_STATE_KNOWN && (number < 0 || number >= UINT32_MAX))
		return ISOTOP_STATE_UNSUPPORTED;
	*id = state == ISOTOP_STATE_KNOWN ? (uint32_t)number : 0;
	return state;
}

static int read_topology(struct sysfs *sysfs, struct vector *cpus)
{
	CLEANUP(directory_close) struct directory all;
	struct directory_entry entry;

	directory_open(&all, sysfs_root(sysfs->scan), "devices/system/cpu");
	while (directory_next(&all, &entry)) {
		const char *cursor = entry.name;
		uint64_t number;

		if (!text_skip(&cursor, "cpu") || !text_unsigned(&cursor, &number) ||
		    number >= MOST_CPUS)
			continue;

		CLEANUP(close_fd) int folder = file_open_directory(all.fd, entry.name);
		struct isotop_cpu_detail *cpu = cpu_detail_at(cpus, (size_t)number);

		if (!cpu)
			return -ENOMEM;
		cpu->core_state = read_id(sysfs, folder, "topology/core_id", &cpu->core);
		cpu->package_state =
			read_id(sysfs, folder, "topology/physical_package_id", &cpu->package);
	}
	sysfs_note(sysfs, all.error);
	return 0;
}

/* A sample finds a CPU's part by the CPU's number, and the last part stands for all beyond. */
static int add_cpu_parts(struct sysfs *sysfs)
{
	CLEANUP(vector_free) struct vector cpus = VECTOR(struct isotop_cpu_detail);
	enum isotop_state read = read_proc(sysfs, "cpuinfo");
	int error =
		read == ISOTOP_STATE_KNOWN ? cpuinfo_parse(buffer_text(&sysfs->text), &cpus) : 0;

	if (!error)
		error = read_topology(sysfs, &cpus);
	if (error || !vector_push(&cpus))
		return -ENOMEM;
	for (size_t i = 0; i < cpus.count; i++) {
		struct isotop_cpu_detail *cpu = vector_at(&cpus, i);

		cpu->reading.state = ISOTOP_STATE_KNOWN;
		cpu->reading.time_ns = isotop_now_ns();
		if (!cpu->cpuinfo_clock_state)
			cpu->cpuinfo_clock_state =
				read == ISOTOP_STATE_KNOWN ? ISOTOP_STATE_UNSUPPORTED : read;
		if (!cpu->core_state)
			cpu->core_state = cpu->package_state = ISOTOP_STATE_UNSUPPORTED;
		if (!scan_add_copy(sysfs->scan, CPU_PARTS, ISOTOP_NO_PROCESS, cpu))
			return -ENOMEM;
	}
	return 0;
}

static int scan_system_detail(struct isotop_scan *scan, void *state)
{
	CLEANUP(rate_round_end) struct rate_round rates = rate_round_begin(scan, state);
	CLEANUP(sysfs_free) struct sysfs sysfs = { scan };
	int error = add_system_part(&sysfs, &rates);

	if (!error)
		error = add_cpu_parts(&sysfs);
	return error ? error : sysfs.exhausted;
}

const struct isotop_system_detail *
isotop_snapshot_system_detail(const struct isotop_snapshot *snapshot)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SYSTEM_DETAIL, SYSTEM_PART, 0);
}

const struct isotop_cpu_detail *isotop_snapshot_cpu_detail(const struct isotop_snapshot *snapshot,
							   size_t cpu)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SYSTEM_DETAIL, CPU_PARTS, cpu);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_system_detail, __VA_ARGS__)
#define BYTES(state, name, description) COLUMN(state, name, "bytes", 0, description)

static const struct isotop_column system_columns[] = {
	COLUMN(host_name, host_name, "", ISOTOP_INFO, "Its name, in the caller's UTS namespace"),
	COLUMN(kernel_release, kernel_release, "", ISOTOP_INFO, "As uname -r prints it"),
	COLUMN(paging, page_in_bytes, "bytes", ISOTOP_COUNTER, "Read from block devices"),
	COLUMN(paging, page_out_bytes, "bytes", ISOTOP_COUNTER, "Written to block devices"),
	COLUMN(paging, page_faults, "", ISOTOP_COUNTER, "Page faults of all kinds"),
	COLUMN(paging, major_page_faults, "", ISOTOP_COUNTER, "Those that had to read a disk"),
	COLUMN(paging_rate, page_in_rate, "bytes/s", 0, "The rate of page_in_bytes"),
	COLUMN(paging_rate, page_out_rate, "bytes/s", 0, "The rate of page_out_bytes"),
	COLUMN(paging_rate, page_fault_rate, "1/s", 0, "The rate of page_faults"),
	COLUMN(paging_rate, major_page_fault_rate, "1/s", 0, "The rate of major_page_faults"),
	COLUMN(swapping, swap_in_bytes, "bytes", ISOTOP_COUNTER, "Read from swap space"),
	COLUMN(swapping, swap_out_bytes, "bytes", ISOTOP_COUNTER, "Written to swap space"),
	COLUMN(swapping_rate, swap_in_rate, "bytes/s", 0, "The rate of swap_in_bytes"),
	COLUMN(swapping_rate, swap_out_rate, "bytes/s", 0, "The rate of swap_out_bytes"),
	COLUMN(open_files, open_files, "", 0, "Open files on the machine, of every kind"),
	COLUMN(open_files_limit, open_files_limit, "", 0, "Their limit, fs.file-max"),
	COLUMN(irq_pressure, irq_pressure_full_percent, "percent", 0,
	       "Of the last 10 s, when interrupts kept tasks from running"),
	COLUMN(irq_pressure, irq_pressure_full_60s_percent, "percent", 0, "The same over 60 s"),
	COLUMN(irq_pressure, irq_pressure_full_300s_percent, "percent", 0, "The same over 300 s"),
	COLUMN(irq_pressure, irq_pressure_full_seconds, "seconds", ISOTOP_COUNTER,
	       "All such time since boot"),
	BYTES(zram, zram_total_bytes, "The size of all zram devices"),
	BYTES(zram, zram_stored_bytes, "The data in them, before compression"),
	BYTES(zram, zram_compressed_bytes, "The same data, compressed"),
	BYTES(zram, zram_memory_bytes, "The memory that they take, overhead included"),
	BYTES(arc, arc_bytes, "The size of ZFS's cache, the ARC"),
	BYTES(arc, arc_min_bytes, "The least that it shrinks to"),
	BYTES(arc, arc_max_bytes, "The most that it grows to"),
	BYTES(arc, arc_frequent_bytes, "Its data that was used more than once (MFU)"),
	BYTES(arc, arc_recent_bytes, "Its data that was used once (MRU)"),
	BYTES(arc, arc_anonymous_bytes, "Its data that is not yet written"),
	BYTES(arc, arc_header_bytes, "Its headers"),
	BYTES(arc_compression, arc_compressed_bytes, "Its data as it is stored"),
	BYTES(arc_compression, arc_uncompressed_bytes, "The same data, uncompressed"),
	COLUMN(arc, arc_hits, "", ISOTOP_COUNTER, "Reads that it served"),
	COLUMN(arc, arc_misses, "", ISOTOP_COUNTER, "Reads that it could not serve"),
	COLUMN(arc_rate, arc_hit_rate, "1/s", 0, "The rate of arc_hits"),
	COLUMN(arc_rate, arc_miss_rate, "1/s", 0, "The rate of arc_misses"),
	{ 0 },
};

static const struct isotop_column cpu_columns[] = {
	ISOTOP_COLUMN_IN(isotop_cpu_detail, core, core, "", 0, "Its core, within its package"),
	ISOTOP_COLUMN_IN(isotop_cpu_detail, package, package, "", 0, "Its package, or socket"),
	ISOTOP_COLUMN_IN(isotop_cpu_detail, cpuinfo_clock, cpuinfo_clock_hz, "hertz", 0,
			 "Its clock speed in /proc/cpuinfo, for where cpufreq gives no clock_hz"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[SYSTEM_PART] = { .extends = "system",
			  .columns = system_columns,
			  .row_size = sizeof(struct isotop_system_detail) },
	[CPU_PARTS] = { .extends = "cpus",
			.columns = cpu_columns,
			.row_size = sizeof(struct isotop_cpu_detail) },
	{ 0 },
};

const struct isotop_source system_detail_source = {
	.name = "system_detail",
	.description = "Paging, open files, zram, ZFS's cache, the host's name, and CPU topology",
	.bit = ISOTOP_SOURCE_SYSTEM_DETAIL,
	.tables = tables,
	.setup = rate_table_setup,
	.scan = scan_system_detail,
	.teardown = rate_table_teardown,
};
