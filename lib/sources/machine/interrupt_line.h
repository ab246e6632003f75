/* The lines of /proc/interrupts and /proc/softirqs: a header of CPUs, then a row of counts each. */
#pragma once

#include "util/vector.h"

/* A piece of the line. */
struct excerpt {
	const char *text;
	size_t length;
};

struct interrupt_line {
	struct excerpt name;
	struct excerpt chip;
	struct excerpt devices;
	struct excerpt description;
	bool machine_wide; /* Its one count belongs to no CPU. */
};

/* Append the printed numbers, as int32_t. 0, -EBADMSG if there are none, or -ENOMEM. */
int interrupt_header_parse(const char *text, struct vector *cpus);

/* Replace `counts` with up to `cpu_count` of uint64_t. 0, -EBADMSG without a name, or -ENOMEM. */
int interrupt_line_parse(const char *text, size_t cpu_count, struct interrupt_line *line,
			 struct vector *counts);
