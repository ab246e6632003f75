/* The source `process_detail`: what `status` and a few small files add to a process. */
#include <isotop/process_detail.h>
#include <sys/syscall.h>

#include "model/snapshot.h"
#include "os/task.h"
#include "scan/driver.h"
#include "util/text.h"

/* From <linux/ioprio.h>, which older kernels do not export. */
#define IO_PRIORITY_OF_PROCESS 1
#define IO_CLASS_SHIFT 13
#define IO_LEVEL_MASK 7

/* The state of values that were parsed, or not, from lines with these keys. */
static uint8_t parsed(bool ok, const char *text, const char *const *keys)
{
	bool lacks_key = false;

	if (ok)
		return ISOTOP_STATE_KNOWN;
	for (uint64_t number; *keys; keys++) {
		if (!text_find_key(text, *keys))
			lacks_key = true;
		else if (!text_field(text, *keys, &number))
			return ISOTOP_STATE_UNREADABLE;
	}
	return lacks_key ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_UNREADABLE;
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void parse_status(const char *text, struct isotop_process_detail *part)
{
	uint64_t shmem_bytes = 0;
	uint32_t effective_uid;

	part->footprint_state =
		parsed(text_field(text, "VmHWM", &part->peak_rss_bytes) &&
			       text_field(text, "RssFile", &part->shared_rss_bytes) &&
			       text_field(text, "RssShmem", &shmem_bytes) &&
			       text_field(text, "VmSwap", &part->swap_bytes),
		       text, KEYS("VmHWM", "RssFile", "RssShmem", "VmSwap"));
	part->shared_rss_bytes += shmem_bytes;
	if (part->footprint_state != ISOTOP_STATE_KNOWN && !task_has_memory(text))
		part->footprint_state = ISOTOP_STATE_NONE;
	part->switches_state = parsed(
		text_field(text, "voluntary_ctxt_switches", &part->voluntary_switches) &&
			text_field(text, "nonvoluntary_ctxt_switches", &part->involuntary_switches),
		text, KEYS("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"));
	part->ids_state = parsed(task_parse_ids(text, "Uid", &part->real_uid, &effective_uid) &&
					 task_parse_ids(text, "Gid", &part->real_gid, &part->gid),
				 text, KEYS("Uid", "Gid"));
}

static int read_cwd(struct isotop_scan *scan, const struct task *task, struct buffer *text,
		    struct isotop_process_detail *part)
{
	bool deleted;
	int error = task_read_path(task->fd, "cwd", text, &deleted);

	part->cwd = isotop_scan_string(scan, buffer_text(text), text->length);
	part->cwd_deleted = deleted;
	part->cwd_state = error_is_exit(error) ? ISOTOP_STATE_NONE : error_state(error);
	return error;
}

/* The file says "0" for a task that runs, but also to whoever may not read its `cwd`. */
static int read_wait_channel(struct isotop_scan *scan, const struct task *task, int cwd_error,
			     struct buffer *text, struct isotop_process_detail *part)
{
	int error = file_read_record(task->fd, "wchan", text);
	size_t length = strcspn(buffer_text(text), "\n");

	part->wait_channel = isotop_scan_string(scan, buffer_text(text), length);
	part->wait_channel_state = error_state(error);
	if (!error && (length == 0 || strcmp(part->wait_channel, "0") == 0))
		part->wait_channel_state =
			error_is_refusal(cwd_error) ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_NONE;
	return error;
}

static void read_io_priority(const struct procfs *procfs, int32_t pid,
			     struct isotop_process_detail *part)
{
	static const char *const classes[] = { "none", "realtime", "best-effort", "idle" };

	part->io_class_state = ISOTOP_STATE_UNSUPPORTED;
	part->io_priority_state = ISOTOP_STATE_UNSUPPORTED;
	if (!procfs->own_namespace)
		return;

	long value = syscall(SYS_ioprio_get, IO_PRIORITY_OF_PROCESS, pid);
	size_t class = (size_t)value >> IO_CLASS_SHIFT;

	if (value < 0 || class >= COUNT_OF(classes)) {
		part->io_class_state = error_state(value < 0 ? last_error() : -EBADMSG);
		part->io_priority_state = part->io_class_state;
		return;
	}
	part->io_class = classes[class];
	part->io_class_state = ISOTOP_STATE_KNOWN;
	part->io_priority = (int32_t)(value & IO_LEVEL_MASK);
	part->io_priority_state = class == 1 || class == 2 ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static int read_process(struct visit *visit)
{
	CLEANUP(task_close) struct task task;
	int error = task_open(&task, visit->procfs, visit->pid, &visit->text);

	if (error || task.status_error)
		return error ? error : task.status_error;

	struct isotop_process_detail *part = visit_part(visit);

	if (!part)
		return -ENOMEM;
	parse_status(buffer_text(&visit->text), part);
	read_io_priority(visit->procfs, visit->pid, part);
	error = read_cwd(visit->scan, &task, &visit->text, part);
	if (!error_is_exhaustion(error))
		error = read_wait_channel(visit->scan, &task, error, &visit->text, part);
	return error_is_exhaustion(error) ? error : 0;
}

const struct isotop_process_detail *
isotop_snapshot_process_detail(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_PROCESS_DETAIL, 0, process);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_process_detail, __VA_ARGS__)

static const struct isotop_column columns[] = {
	COLUMN(footprint, peak_rss_bytes, "bytes", 0, "Its largest RSS since its last exec"),
	COLUMN(footprint, shared_rss_bytes, "bytes", ISOTOP_AMOUNT,
	       "The part of its RSS in files and shared memory"),
	COLUMN(footprint, swap_bytes, "bytes", ISOTOP_AMOUNT, "Its private memory that is in swap"),
	COLUMN(switches, voluntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which its main thread went to sleep"),
	COLUMN(switches, involuntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which its main thread was preempted"),
	COLUMN(ids, real_uid, "", 0, "Its real user"),
	COLUMN(ids, real_gid, "", 0, "Its real group"),
	COLUMN(ids, gid, "", 0, "Its effective group"),
	COLUMN(wait_channel, wait_channel, "", 0,
	       "The kernel function that its main thread sleeps in"),
	COLUMN(cwd, cwd, "", 0, "Its working directory"),
	COLUMN(cwd, cwd_deleted, "", 0, "Whether that directory has been removed"),
	COLUMN(io_class, io_class, "", 0, "realtime, best-effort, idle, or none to follow nice"),
	COLUMN(io_priority, io_priority, "", 0, "Within its I/O class, from 0, the highest, to 7"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_process_detail) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "process_detail.budget",
	  .default_value = "16384",
	  .description = "The most processes to read the detail of in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

static const struct driver driver = { .budget = "process_detail.budget", .read = read_process };

const struct isotop_source process_detail_source = {
	.name = "process_detail",
	.description = "Peak RSS, swap, context switches, ids, wait channel, cwd and I/O priority",
	.bit = ISOTOP_SOURCE_PROCESS_DETAIL,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/cwd and wchan",
	.capabilities = "CAP_SYS_PTRACE",
	.scan = driver_scan,
	.data = (void *)&driver,
};
