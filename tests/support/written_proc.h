/* A proc root and a sys root that a test writes in its scratch folder. */
#pragma once

#include "support/support.h"

/* List a process, with an RSS of so many pages. */
void written_process(int pid, int rss_pages);

/* A collector for those roots, with only the sources that the settings demand. */
#define WRITTEN_COLLECTOR(...)                                                   \
	COLLECTOR("without=all", test_format("proc_root=%s", scratch_path(".")), \
		  test_format("sys_root=%s", scratch_path(".")), __VA_ARGS__)
