/* The made-up machine's totals: some services by name, one of them down, and a build. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_totals[] = {
	{ "totals",
	  "members=1|thread_count=members|load=0|in=0|out=0|sent=0|got=0|"
	  "cpu_seconds=load*t*0.01|cpu_percent=load*~|minor_faults=load*t*20|"
	  "minor_fault_rate=load*~*20|major_faults=12|major_fault_rate=0|"
	  "read_bytes=in*t|write_bytes=out*t|read_rate=in*~|write_rate=out*~|"
	  "tcp_send_bytes=sent*t|tcp_recv_bytes=got*t|tcp_send_rate=sent*~|tcp_recv_rate=got*~|"
	  "udp_send_bytes=0|udp_recv_bytes=0|udp_send_rate=0|udp_recv_rate=0",
	  ROWS("group=build|members=3|load=92.4|rss_bytes=172M|in=300K|out=3080K|fd_count=11|"
	       "fullest_fd_percent=0.39|oldest_started_unix=390",
	       "group=cache|members=0|rss_bytes=0|fd_count=0|major_faults=0",
	       "group=database|load=14|rss_bytes=840M|in=2M|out=600K|sent=80K|got=10K|fd_count=6|"
	       "fullest_fd_percent=0.59|oldest_started_unix=72",
	       "group=web|members=2|load=6|rss_bytes=30M|out=40K|sent=1500K|got=60K|fd_count=12|"
	       "fullest_fd_percent=0.78|oldest_started_unix=81") },

	{ 0 },
};
/* clang-format on */
