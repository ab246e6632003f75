/* Parsing the files of the source `process_detail`. Nothing here does I/O. */
#pragma once

#include <isotop/process_detail.h>

#include "util/arena.h"

/* Strings go into the arena, whose `failed` the caller checks. */
void process_status_parse(const char *status, struct arena *strings,
			  struct isotop_process_detail *part);

/* From `autogroup`, which is empty for a process that is in none. */
void process_autogroup_parse(const char *text, struct isotop_process_detail *part);
