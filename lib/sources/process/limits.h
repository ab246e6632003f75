/* A line of /proc/PID/limits. */
#pragma once

#include <isotop/limits.h>

/* Fill in the resource, unit and limits. False for the heading, and for an unknown resource. */
bool limit_parse(const char *line, struct isotop_limit *limit);
