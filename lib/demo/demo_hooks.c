/* What the BPF hooks add to the made-up machine. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_hooks[] = {
	{ "processes",
	  "tcp_send_rate=0|tcp_recv_rate=0|udp_send_rate=0|udp_recv_rate=0|"
	  "tcp_send_bytes=0|tcp_recv_bytes=0|udp_send_bytes=0|udp_recv_bytes=0",
	  ROWS("pid=720|tcp_send_rate=90K*~|tcp_recv_rate=12K*~|udp_send_rate=300*~|udp_recv_rate=500*~|"
	       "tcp_send_bytes=90K*t|tcp_recv_bytes=12K*t|udp_send_bytes=300*t|udp_recv_bytes=500*t") },

	{ "life_events",
	  "uid=1000|user=demo|cgroup=" TERMINAL,
	  ROWS("kind=exec|command=cc1 -O2 main.c|command_truncated=0",
	       "kind=exit|tcp_send_bytes=2K|tcp_recv_bytes=40K|udp_send_bytes=64|udp_recv_bytes=128") },

	{ 0 },
};
/* clang-format on */
