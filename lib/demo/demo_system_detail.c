/* More of the made-up machine as a whole, and of its CPUs. */
#include "demo/demo.h"

/* clang-format off */
#define HISTORY(kind, percent) \
	kind "_60s_percent=" percent "|" kind "_300s_percent=" percent "*0.8|" \
	kind "_seconds=t*" percent "*0.01|"

const struct demo_block demo_system_detail[] = {
	{ "system",
	  "swap_cached_bytes=12M|zswap_bytes=8M|zswapped_bytes=30M|memory_active_bytes=5G|"
	  "memory_inactive_bytes=3G|memory_dirty_bytes=20M*~|memory_writeback_bytes=1M*~|"
	  "memory_slab_bytes=600M|memory_committed_bytes=9G|memory_commit_limit_bytes=12G|"
	  "huge_pages_total_bytes=128M|huge_pages_free_bytes=32M|huge_page_bytes=2M|"
	  "context_switches=t*5200|context_switch_rate=5200*~|forks=t*2|fork_rate=2*~|"
	  "interrupts=t*2000|interrupt_rate=2000*~|softirqs=t*1490|softirq_rate=1490*~|"
	  HISTORY("cpu_pressure_some", "2.2") HISTORY("memory_pressure_some", "0.2")
	  HISTORY("memory_pressure_full", "0.1") HISTORY("io_pressure_some", "3.5")
	  HISTORY("io_pressure_full", "1.4") HISTORY("irq_pressure_full", "0.3")
	  "irq_pressure_full_percent=0.3*~|host_name=demo|kernel_release=6.12.0-demo|"
	  "page_in_bytes=t*2350K|page_out_bytes=t*3720K|page_in_rate=2350K*~|"
	  "page_out_rate=3720K*~|page_faults=t*2600|page_fault_rate=2600*~|major_page_faults=144|"
	  "major_page_fault_rate=0|swap_in_bytes=12M|swap_out_bytes=108M|swap_in_rate=0|"
	  "swap_out_rate=0|open_files=1280|open_files_limit=1600000|zram_total_bytes=4G|"
	  "zram_stored_bytes=66M|zram_compressed_bytes=20M|zram_memory_bytes=22M|arc_bytes=512M|"
	  "arc_min_bytes=256M|arc_max_bytes=2G|arc_frequent_bytes=300M|arc_recent_bytes=180M|"
	  "arc_anonymous_bytes=2M|arc_header_bytes=6M|arc_compressed_bytes=440M|"
	  "arc_uncompressed_bytes=700M|arc_hits=t*90|arc_misses=t*3|arc_hit_rate=90*~|"
	  "arc_miss_rate=3*~" },

	{ "cpus",
	  "user_seconds=load*t*0.007|nice_seconds=load*t*0.001|system_seconds=load*t*0.0015|"
	  "irq_seconds=load*t*0.0001|softirq_seconds=load*t*0.0004|steal_seconds=0|"
	  "iowait_seconds=t*0.01|idle_seconds=t*0.99+-0.01*load*t|guest_seconds=0|"
	  "guest_nice_seconds=0|guest_percent=0|core=cpu|package=0|cpuinfo_clock_hz=clock_hz" },

	{ 0 },
};
/* clang-format on */
