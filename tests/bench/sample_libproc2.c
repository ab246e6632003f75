/* sample_libproc2 INTERVAL_MS SAMPLES: time procps_pids_reap() with items from `stat` and `io`. */
#include <err.h>
#include <errno.h>
#include <libproc2/pids.h>

#include "timing.h"

static int reap(struct pids_info *info)
{
	struct pids_fetch *fetch = procps_pids_reap(info, PIDS_FETCH_TASKS_ONLY);

	check(fetch ? 0 : -errno, "procps_pids_reap");
	return fetch ? fetch->counts->total : 0;
}

int main(int count, char **arguments)
{
	enum pids_item items[] = {
		PIDS_ID_PID,	    PIDS_ID_PPID,	 PIDS_CMD,     PIDS_STATE,
		PIDS_TICS_BEGAN,    PIDS_TICS_ALL,	 PIDS_RSS,     PIDS_VSIZE_BYTES,
		PIDS_NLWP,	    PIDS_NICE,		 PIDS_FLT_MIN, PIDS_FLT_MAJ,
		PIDS_IO_READ_BYTES, PIDS_IO_WRITE_BYTES,
	};
	struct pids_info *info = NULL;

	if (count != 3)
		errx(2, "usage: sample_libproc2 INTERVAL_MS SAMPLES");
	check(procps_pids_new(&info, items, sizeof(items) / sizeof(*items)), "procps_pids_new");

	int processes = reap(info);
	struct pace pace = pace_start(atof(arguments[1]));

	while (pace.samples < atoi(arguments[2])) {
		pace_begin_sample(&pace);
		processes = reap(info);
		pace_end_sample(&pace);
	}
	printf("{\"processes\": %d, ", processes);
	pace_print(&pace);
	puts("}");
	procps_pids_unref(&info);
	return 0;
}
