/* The made-up machine's sensors, in a power cut. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_sensors[] = {
	{ "sensors",
	  "suspended=0",
	  ROWS("chip=coretemp|device=coretemp.0|name=temp1|kind=temperature|label=Package id 0|"
	       "temperature_celsius=50+10*~|high_celsius=90|critical_celsius=100",
	       "chip=nct6775|device=nct6775.656|name=fan1|kind=fan|fan_rpm=1400*~|fan_min_rpm=300|"
	       "fan_max_rpm=3000",
	       "chip=power_supply|name=BAT0|kind=battery|label=Demo Battery|status=discharging|"
	       "charge_percent=80|energy_joules=144000|energy_full_joules=180000|power_watts=20|"
	       "remaining_seconds=7200",
	       "chip=power_supply|name=AC|kind=mains|online=0") },

	{ 0 },
};
/* clang-format on */
