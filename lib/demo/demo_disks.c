/* The made-up machine's disk: a partition for the system, and one with a logical volume. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_disks[] = {
	{ "disks",
	  "read_bytes=in*t|write_bytes=out*t|read_rate=in*~|write_rate=out*~|"
	  "read_operations=in*t*0.00005|write_operations=out*t*0.00004|"
	  "read_operation_rate=in*~*0.00005|write_operation_rate=out*~*0.00004|"
	  "merged_reads=in*t*0.00001|merged_writes=out*t*0.00002|read_seconds=t*0.05|"
	  "write_seconds=t*0.15|busy_seconds=t*0.12|in_flight=1|busy_percent=12*~|"
	  "queue_length=0.2*~|wait_seconds=0.0007*~|read_wait_seconds=0.0004*~|"
	  "write_wait_seconds=0.001*~|discard_bytes=0|discard_operations=0|discard_rate=0|"
	  "flush_operations=t*4|flush_rate=4*~|partition=0|stacked=0|in=2350K|out=3720K",
	  ROWS("name=sda|device=2048|size_bytes=477G",
	       "name=sda1|device=2049|partition=1|base_device=2048|size_bytes=200G|in=2M|out=640K",
	       "name=sda2|device=2050|partition=1|base_device=2048|size_bytes=277G|in=302K|"
	       "out=3080K",
	       "name=dm-0|mapper_name=data-home|device=64768|stacked=1|base_device=2048|"
	       "size_bytes=250G|in=302K|out=3080K") },

	{ 0 },
};
/* clang-format on */
