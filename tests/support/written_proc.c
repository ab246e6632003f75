#include "support/written_proc.h"

void written_process(int pid, int rss_pages)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write(test_format("%d/stat", pid),
		      "%d (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 %d\n", pid, rss_pages);
}
