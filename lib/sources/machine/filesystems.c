/* The source `filesystems`: the mounts of the caller's namespace, and their statfs(2) figures. */
#include <isotop/filesystems.h>

#include "model/snapshot.h"
#include "sources/machine/mount_prober.h"

/* Mounts have this part of `deadline_ms` to answer, but at most a few seconds: the cycle waits. */
#define SHARE_OF_DEADLINE 5
#define LONGEST_WAIT_NS (2 * NS_PER_SECOND)
#define MOST_NAMED 4

static bool is_read_only(const char *options)
{
	return strncmp(options, "ro", 2) == 0 && (!options[2] || options[2] == ',');
}

static void describe_space(const struct statfs *figures, struct isotop_filesystem *row)
{
	uint64_t unit = (uint64_t)(figures->f_frsize ? figures->f_frsize : figures->f_bsize);

	row->space_state = figures->f_blocks ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_NONE;
	if (!figures->f_blocks || !unit || figures->f_bfree > figures->f_blocks ||
	    __builtin_mul_overflow(figures->f_blocks, unit, &row->total_bytes))
		return;
	row->space_state = ISOTOP_STATE_KNOWN;
	row->used_bytes = (figures->f_blocks - figures->f_bfree) * unit;
	/* Some servers give a negative number once the reserve for root is broken into. */
	row->available_bytes = figures->f_bavail > figures->f_blocks ? 0 : figures->f_bavail * unit;

	double usable = (double)row->used_bytes + (double)row->available_bytes;

	row->used_percent = usable > 0 ? 100 * (double)row->used_bytes / usable : 100;
}

static void describe_inodes(const struct statfs *figures, struct isotop_filesystem *row)
{
	row->inodes_state = figures->f_files ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_NONE;
	if (!figures->f_files || figures->f_ffree > figures->f_files)
		return;
	row->inodes_state = ISOTOP_STATE_KNOWN;
	row->total_inodes = figures->f_files;
	row->available_inodes = figures->f_ffree;
	row->used_inodes = figures->f_files - figures->f_ffree;
	row->used_inodes_percent = 100 * (double)row->used_inodes / (double)row->total_inodes;
}

/* After an unmount, the path leads to the mount below, or nowhere. */
static bool has_gone(const struct mount *mount, const struct mount_answer *answer)
{
	if (answer->error)
		return answer->error == -ENOENT;
	return answer->device != mount->line.device && mount->parent &&
	       answer->device == mount->parent->line.device;
}

static int add_row(struct isotop_scan *scan, const struct mount_line *line,
		   const struct mount_answer *answer)
{
	struct isotop_filesystem *row = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

	if (!row)
		return -ENOMEM;
	row->mount_point = scan_copy_string(scan, line->point);
	row->source = scan_copy_string(scan, line->source);
	row->type = scan_copy_string(scan, line->type);
	row->root = scan_copy_string(scan, line->root);
	row->options = scan_copy_string(scan, line->options);
	row->superblock = line->device;
	row->device = answer->error ? line->device : answer->device;
	/* A file system that turns read-only after an error leaves its mounts as they were. */
	row->read_only = is_read_only(line->options) || is_read_only(line->super_options);
	row->hung = answer->error == -ETIMEDOUT;
	if (answer->error) {
		row->space_state = row->inodes_state = answer->error == -EAGAIN ?
							       ISOTOP_STATE_PENDING :
							       error_state(answer->error);
		return 0;
	}
	row->reading.time_ns = answer->time_ns;
	describe_space(&answer->figures, row);
	describe_inodes(&answer->figures, row);
	return 0;
}

static void explain(struct isotop_scan *scan, const struct mount *mount, int error, size_t *named)
{
	if (error == -EBUSY)
		isotop_scan_explain(scan, "some mounts are not asked while %d hang",
				    MOST_HUNG_MOUNTS);
	else if (error == -EAGAIN)
		isotop_scan_explain(scan, "some mounts were not reached in time");
	else if ((*named)++ >= MOST_NAMED)
		isotop_scan_explain(scan, "more mounts give no figures");
	else if (error == -ETIMEDOUT)
		isotop_scan_explain(scan, "%s does not answer", mount->line.point);
	else
		isotop_scan_explain(scan, "cannot read %s: %s", mount->line.point,
				    error_text(error));
}

static int add_rows(struct isotop_scan *scan, const struct vector *mounts,
		    const struct mount_answer *const *answers)
{
	bool all = isotop_scan_option_number(scan, "filesystems.all");
	size_t named = 0;
	int error = 0;

	for (size_t i = 0; !error && i < mounts->count; i++) {
		const struct mount *mount = vector_at(mounts, i);
		const struct mount_answer *answer = answers[i];

		if (!answer || has_gone(mount, answer) ||
		    (!all && !answer->error && !answer->figures.f_blocks))
			continue;
		if (error_is_exhaustion(answer->error))
			return answer->error;
		if (answer->error)
			explain(scan, mount, answer->error, &named);
		error = add_row(scan, &mount->line, answer);
	}
	return error;
}

/* An automount is passed over until the real file system is mounted on top of it. */
static int ask(struct mount_prober *prober, const struct vector *mounts, bool remote,
	       const struct mount_answer **answers)
{
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount *mount = vector_at(mounts, i);

		if (mount->remote == remote && !mount->covered &&
		    strcmp(mount->line.type, "autofs") != 0 &&
		    !(answers[i] = mount_prober_ask(prober, mount)))
			return -ENOMEM;
	}
	return 0;
}

static int read_mounts(struct isotop_scan *scan, struct mount_prober *prober,
		       const struct vector *mounts)
{
	CLEANUP(free_pointer)
	const struct mount_answer **answers = calloc(mounts->count + 1, sizeof(*answers));
	int64_t deadline_ns = isotop_scan_option_number(scan, "deadline_ms") * NS_PER_MS;
	int64_t patience_ns = LEAST(deadline_ns / SHARE_OF_DEADLINE, LONGEST_WAIT_NS);
	int error = answers ? ask(prober, mounts, false, answers) : -ENOMEM;

	if (!error)
		error = ask(prober, mounts, true, answers);
	mount_prober_run(prober, scan, error ? 0 : isotop_now_ns() + patience_ns);
	return error ? error : add_rows(scan, mounts, answers);
}

static int scan_filesystems(struct isotop_scan *scan, void *state)
{
	CLEANUP(mount_tree_free) struct mount_tree tree = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };

	if (!scan_procfs(scan)->real) {
		isotop_scan_explain(scan, "the proc root is a copy, whose mounts cannot be asked");
		return -EOPNOTSUPP;
	}

	int error = procfs_read_mounts(scan_procfs(scan), &text);

	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/self/mountinfo: %s",
				    error_text(error));
		return error;
	}
	error = mount_tree_parse(buffer_text(&text), &tree);
	if (tree.malformed_lines)
		isotop_scan_explain(scan, "a line of /proc/self/mountinfo is malformed");
	return error ? error : read_mounts(scan, state, &tree.mounts);
}

size_t isotop_snapshot_filesystem_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_FILESYSTEMS, 0);
}

const struct isotop_filesystem *isotop_snapshot_filesystem(const struct isotop_snapshot *snapshot,
							   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_FILESYSTEMS, 0, index);
}

#define OWN(...) ISOTOP_COLUMN(isotop_filesystem, __VA_ARGS__)
#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_filesystem, __VA_ARGS__)

static const struct isotop_column columns[] = {
	OWN(mount_point, "", 0, "Where it is mounted"),
	OWN(source, "", ISOTOP_INFO, "What was mounted: a device, a server's export, a word"),
	OWN(type, "", ISOTOP_INFO, "ext4, nfs4, tmpfs and so on"),
	OWN(root, "", 0, "The folder of the file system that the mount shows"),
	OWN(options, "", 0, "The options of the mount"),
	OWN(device, "", 0, "The device number of its files"),
	OWN(superblock, "", ISOTOP_OBJECT, "A number that the mounts of one file system share"),
	OWN(read_only, "", 0, "Whether the mount or its file system is read-only"),
	OWN(hung, "", 0, "Whether it has not answered in time"),
	COLUMN(space, total_bytes, "bytes", ISOTOP_AMOUNT, "Its size"),
	COLUMN(space, used_bytes, "bytes", ISOTOP_AMOUNT, "In use"),
	COLUMN(space, available_bytes, "bytes", ISOTOP_AMOUNT, "Free, less the reserve for root"),
	COLUMN(space, used_percent, "percent", 0, "In use, of what is used or available"),
	COLUMN(inodes, total_inodes, "", ISOTOP_AMOUNT, "The most files that it can hold"),
	COLUMN(inodes, used_inodes, "", ISOTOP_AMOUNT, "The files that it holds"),
	COLUMN(inodes, available_inodes, "", ISOTOP_AMOUNT, "The files that it has room for"),
	COLUMN(inodes, used_inodes_percent, "percent", 0, "used_inodes, of total_inodes"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "filesystems",
	  .description = "One row for each mount",
	  .flags = ISOTOP_TABLE_METRICS,
	  .keys = "mount_point",
	  .default_columns = "mount_point type total_bytes used_bytes available_bytes used_percent "
			     "* source",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_filesystem) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "filesystems.all",
	  .default_value = "0",
	  .description = "1 adds the mounts that have no size, such as proc",
	  .maximum = 1 },
	{ 0 },
};

const struct isotop_source filesystems_source = {
	.name = "filesystems",
	.description = "Mounts, and how full they are",
	.bit = ISOTOP_SOURCE_FILESYSTEMS,
	.tables = tables,
	.options = options,
	.setup = mount_prober_setup,
	.scan = scan_filesystems,
	.teardown = mount_prober_teardown,
};
