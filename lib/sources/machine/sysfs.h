/* Reading the small files of a folder in sysfs, each as a value with a state. */
#pragma once

#include "scan/scan.h"

/* Holds a scan's room for such reads. Start it as { scan }, and end it with sysfs_free(). */
struct sysfs {
	struct isotop_scan *scan;
	struct buffer text;
	int exhausted; /* The error of a read that ran out of memory or descriptors. */
};

void sysfs_free(struct sysfs *sysfs);

/* The sys root; or -ENOENT if that is this machine's, and the proc root a copy of some other's. */
int sysfs_root(const struct isotop_scan *scan);

/* Pass on the result of a call, and remember it if it is an error of exhaustion. */
int sysfs_note(struct sysfs *sysfs, int result);

/* In the next three, `folder` can be the negative errno of a failed open. */

/* Leaves the file in `text`. */
int sysfs_read(struct sysfs *sysfs, int folder, const char *name);

/* The number at the start of a file, divided by `divisor`. */
enum isotop_state sysfs_number(struct sysfs *sysfs, int folder, const char *name, double divisor,
			       double *out);

/* The first line, which lasts as long as the scan. An empty line is none. */
enum isotop_state sysfs_line(struct sysfs *sysfs, int folder, const char *name, const char **out);

/* Whether runtime power management has put the device in this folder to sleep. */
bool sysfs_is_suspended(int device);
