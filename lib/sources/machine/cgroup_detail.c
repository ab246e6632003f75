/* The source `cgroup_detail`: memory.stat and the cpuset of each cgroup that `cgroups` has read. */
#include <isotop/cgroup_detail.h>
#include <isotop/cgroups.h>

#include "model/snapshot.h"
#include "os/cgroup_mounts.h"
#include "sources/machine/sysfs.h"
#include "util/fields.h"
#include "util/text.h"

struct controller {
	struct cgroup_folder folder;
	bool v1;
};

static void controller_close(struct controller *controller)
{
	close_fd(&controller->folder.fd);
}

/* A controller that is mounted in a v1 hierarchy is not in v2. */
static struct controller controller_open(struct sysfs *sysfs, const struct cgroup_mounts *mounts,
					 enum cgroup_hierarchy hierarchy, const char *path)
{
	bool v1 = mounts->hierarchies & 1U << hierarchy;
	struct cgroup_folder folder = cgroup_mounts_open(mounts, scan_procfs(sysfs->scan),
							 v1 ? hierarchy : CGROUP_UNIFIED, path);

	sysfs_note(sysfs, folder.fd);
	return (struct controller){ folder, v1 };
}

static void read_memory(struct sysfs *sysfs, const struct controller *memory,
			const struct isotop_cgroup *cgroup, struct isotop_cgroup_detail *part)
{
	int folder = memory->folder.fd;
	bool v1 = memory->v1;
	uint64_t inactive = 0;
	const struct field fields[] = {
		{ v1 ? "total_inactive_file" : "inactive_file", &inactive,
		  &part->working_set_state },
		{ v1 ? "total_rss" : "anon", &part->anonymous_bytes, &part->anonymous_state },
		{ v1 ? "total_cache" : "file", &part->file_bytes, &part->file_state },
		{ "total_swap", &part->swap_bytes, &part->swap_state },
	};
	int error = sysfs_read(sysfs, folder, "memory.stat");

	fields_parse(buffer_text(&sysfs->text), error_state(error), fields, v1 ? 4 : 3);
	if (cgroup->memory_state != ISOTOP_STATE_KNOWN)
		part->working_set_state = cgroup->memory_state;
	/* The kernel updates the two figures in separate batches, so the part can be larger. */
	part->working_set_bytes = excess(cgroup->memory_bytes, inactive);
	if (v1)
		return;
	error = sysfs_read(sysfs, folder, "memory.swap.current");

	const char *cursor = buffer_text(&sysfs->text);

	part->swap_state =
		error_state(error || text_unsigned(&cursor, &part->swap_bytes) ? error : -EBADMSG);
}

/* On v2, a cgroup for which the controller is off has the CPUs of the nearest ancestor with it. */
static void read_cpus(struct sysfs *sysfs, const struct controller *cpuset,
		      struct isotop_cgroup_detail *part)
{
	const char *name = cpuset->v1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
	CLEANUP(close_fd) int above = -1;
	int folder = cpuset->folder.fd;

	for (size_t left = cpuset->folder.depth;; left--) {
		part->allowed_cpus_state = sysfs_line(sysfs, folder, name, &part->allowed_cpus);
		if (part->allowed_cpus_state != ISOTOP_STATE_UNSUPPORTED || folder < 0 || !left)
			return;
		folder = file_open_directory(folder, "..");
		close_fd(&above);
		above = folder;
	}
}

static int add_part(struct sysfs *sysfs, const struct cgroup_mounts *mounts,
		    const struct isotop_cgroup *cgroup)
{
	struct isotop_cgroup_detail *part = isotop_scan_add(sysfs->scan, 0, ISOTOP_NO_PROCESS);
	CLEANUP(controller_close)
	struct controller memory = controller_open(sysfs, mounts, CGROUP_MEMORY, cgroup->path);
	CLEANUP(controller_close)
	struct controller cpuset = controller_open(sysfs, mounts, CGROUP_CPUSET, cgroup->path);

	if (!part)
		return -ENOMEM;
	read_memory(sysfs, &memory, cgroup, part);
	read_cpus(sysfs, &cpuset, part);
	return sysfs->exhausted;
}

static int scan_cgroup_detail(struct isotop_scan *scan, void *state)
{
	CLEANUP(cgroup_mounts_free) struct cgroup_mounts mounts = CGROUP_MOUNTS;
	CLEANUP(sysfs_free) struct sysfs sysfs = { scan };
	size_t count = 0;
	const struct isotop_cgroup *cgroups =
		isotop_scan_rows(scan, ISOTOP_SOURCE_CGROUPS, 0, ISOTOP_NO_PROCESS, &count);
	int error = cgroup_mounts_read(&mounts, scan_procfs(scan));

	if (error)
		isotop_scan_explain(scan, "cannot read /proc/self/mountinfo: %s",
				    error_text(error));
	for (size_t i = 0; !error && i < count && !isotop_scan_cancelled(scan); i++)
		error = add_part(&sysfs, &mounts, &cgroups[i]);
	return error;
}

const struct isotop_cgroup_detail *
isotop_snapshot_cgroup_detail(const struct isotop_snapshot *snapshot, size_t cgroup)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_CGROUP_DETAIL, 0, cgroup);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_cgroup_detail, __VA_ARGS__)

static const struct isotop_column columns[] = {
	COLUMN(working_set, working_set_bytes, "bytes", 0,
	       "memory_bytes less its inactive file pages, which are the first to be freed"),
	COLUMN(anonymous, anonymous_bytes, "bytes", 0, "Memory that no file backs"),
	COLUMN(file, file_bytes, "bytes", 0, "Cached files, shared memory included"),
	COLUMN(swap, swap_bytes, "bytes", 0, "Swap space that it uses"),
	COLUMN(allowed_cpus, allowed_cpus, "", 0, "The CPUs that it may run on, as in 0-3,8"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "cgroups",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_cgroup_detail) },
	{ 0 },
};

const struct isotop_source cgroup_detail_source = {
	.name = "cgroup_detail",
	.description = "The working set, the kinds of memory and the CPUs of each cgroup",
	.bit = ISOTOP_SOURCE_CGROUP_DETAIL,
	.needs = ISOTOP_SOURCE_CGROUPS,
	.tables = tables,
	.scan = scan_cgroup_detail,
};
