/* Pressure stall information, of the machine or of a cgroup. */
#pragma once

#include <isotop/types.h>

/* The 10 s averages. A file can be there and refuse to be read, or lack its `full` line. */
struct pressure {
	double some_percent;
	double full_percent;
	enum isotop_state some_state;
	enum isotop_state full_state;
};

/* Copy one into the four members that a row has for a resource. */
#define SET_PRESSURE(row, resource, pressure)                               \
	((row)->resource##_pressure_some_percent = (pressure).some_percent, \
	 (row)->resource##_pressure_some_state = (pressure).some_state,     \
	 (row)->resource##_pressure_full_percent = (pressure).full_percent, \
	 (row)->resource##_pressure_full_state = (pressure).full_state)

struct pressure pressure_parse(const char *text);

/* All that one line, "some" or "full", has. */
struct pressure_history {
	enum isotop_state state;
	double percent_10s;
	double percent_60s;
	double percent_300s;
	double seconds;
};

struct pressure_history pressure_parse_history(const char *text, const char *line);
