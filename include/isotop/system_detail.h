/* The source `system_detail`: the columns of `system` and `cpus` that take further files. */
#ifndef ISOTOP_SYSTEM_DETAIL_H
#define ISOTOP_SYSTEM_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. */
#define ISOTOP_SOURCE_SYSTEM_DETAIL (UINT64_C(1) << 29)

/** A part of `system`. */
struct isotop_system_detail {
	struct isotop_reading reading;
	const char *host_name;	    /**< By host_name_state. */
	const char *kernel_release; /**< By kernel_release_state. */

	/* By paging_state. */
	uint64_t page_in_bytes;
	uint64_t page_out_bytes;
	uint64_t page_faults;
	uint64_t major_page_faults;

	/* By paging_rate_state. */
	double page_in_rate;
	double page_out_rate;
	double page_fault_rate;
	double major_page_fault_rate;

	/* By swapping_state. */
	uint64_t swap_in_bytes;
	uint64_t swap_out_bytes;

	/* By swapping_rate_state. */
	double swap_in_rate;
	double swap_out_rate;

	uint64_t open_files;	   /**< By open_files_state. */
	uint64_t open_files_limit; /**< By open_files_limit_state. */

	/* By irq_pressure_state. */
	double irq_pressure_full_percent;
	double irq_pressure_full_60s_percent;
	double irq_pressure_full_300s_percent;
	double irq_pressure_full_seconds;

	/* By zram_state: over all its devices. */
	uint64_t zram_total_bytes;
	uint64_t zram_stored_bytes;
	uint64_t zram_compressed_bytes;
	uint64_t zram_memory_bytes;

	/* By arc_state: the cache of ZFS. */
	uint64_t arc_bytes;
	uint64_t arc_min_bytes;
	uint64_t arc_max_bytes;
	uint64_t arc_frequent_bytes;
	uint64_t arc_recent_bytes;
	uint64_t arc_anonymous_bytes;
	uint64_t arc_header_bytes;
	uint64_t arc_hits;
	uint64_t arc_misses;

	/* By arc_rate_state. */
	double arc_hit_rate;
	double arc_miss_rate;

	/* By arc_compression_state. */
	uint64_t arc_compressed_bytes;
	uint64_t arc_uncompressed_bytes;

	uint8_t host_name_state;
	uint8_t kernel_release_state;
	uint8_t paging_state;
	uint8_t paging_rate_state;
	uint8_t swapping_state;
	uint8_t swapping_rate_state;
	uint8_t open_files_state;
	uint8_t open_files_limit_state;
	uint8_t irq_pressure_state;
	uint8_t zram_state;
	uint8_t arc_state;
	uint8_t arc_rate_state;
	uint8_t arc_compression_state;
	uint8_t reserved[3];
};

/** A part of `cpus`. */
struct isotop_cpu_detail {
	struct isotop_reading reading;
	/** Also where there is no cpufreq, as in a virtual machine. By cpuinfo_clock_state. */
	uint64_t cpuinfo_clock_hz;
	uint32_t core;	  /**< Within its package. By core_state. */
	uint32_t package; /**< By package_state. */
	uint8_t cpuinfo_clock_state;
	uint8_t core_state;
	uint8_t package_state;
	uint8_t reserved[5];
};

/** The part of the machine. Never NULL. */
const struct isotop_system_detail *
isotop_snapshot_system_detail(const struct isotop_snapshot *snapshot);

/** The part of the CPU with that index. Never NULL. */
const struct isotop_cpu_detail *isotop_snapshot_cpu_detail(const struct isotop_snapshot *snapshot,
							   size_t cpu);

ISOTOP_END_DECLS

#endif
