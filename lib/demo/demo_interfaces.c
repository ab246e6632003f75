/* The made-up machine's network interfaces. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_interfaces[] = {
	{ "interfaces",
	  "netns=4026531840|up=1|recv_bytes=got*t|send_bytes=sent*t|recv_rate=got*~|"
	  "send_rate=sent*~|recv_packets=got*t*0.004|send_packets=sent*t*0.0008|"
	  "recv_packet_rate=got*~*0.004|send_packet_rate=sent*~*0.0008|recv_errors=0|"
	  "send_errors=0|recv_error_rate=0|send_error_rate=0|recv_drops=0|send_drops=0|"
	  "recv_drop_rate=0|send_drop_rate=0|loopback=0|mtu_bytes=1500|got=0|sent=0",
	  ROWS("name=lo|index=1|state=unknown|loopback=1|mtu_bytes=65536|got=90K|sent=90K|"
	       "hardware_address=00:00:00:00:00:00",
	       "name=eth0|index=2|state=up|speed_bytes_per_second=125000000|duplex=full|got=60K|"
	       "sent=1500K|recv_drops=17|hardware_address=00:00:5e:00:53:01",
	       "name=tun0|index=3|state=unknown|kind=tun|mtu_bytes=1420") },

	{ "addresses",
	  "netns=4026531840|family=ipv4|scope=global",
	  ROWS("interface=lo|address=127.0.0.1|prefix_length=8|scope=host",
	       "interface=eth0|address=192.0.2.10|prefix_length=24|broadcast=192.0.2.255",
	       "interface=tun0|address=203.0.113.130|prefix_length=32|peer=203.0.113.129",
	       "interface=eth0|address=2001:db8::10|prefix_length=64|family=ipv6") },

	{ 0 },
};
/* clang-format on */
