#include "sources/descriptors/inspection.h"

#include <sys/sysmacros.h>

#include "os/privilege.h"
#include "scan/budget.h"

#define NOT_OPENED INT32_MIN

const struct isotop_column progress_columns[] = { { 0 } };

struct fd_name fd_name(int32_t fd)
{
	struct fd_name name = { "" };
	size_t length = 1;

	for (int32_t rest = fd; rest >= 10; rest /= 10)
		length++;
	for (; length > 0; fd /= 10)
		name.text[--length] = (char)('0' + fd % 10);
	return name;
}

uint32_t device_number(uint64_t major, uint64_t minor)
{
	return (uint32_t)makedev((unsigned)major, (unsigned)minor);
}

static int open_links(struct inspection *inspection)
{
	if (inspection->links == NOT_OPENED)
		inspection->links =
			descriptors_open_folder(inspection->scan, inspection->process, "fd");
	return LEAST(inspection->links, 0);
}

int inspection_stat(struct inspection *inspection, int32_t fd, struct statx *status)
{
	const struct descriptor_status *seen = inspection->seen;

	if (seen && seen->mode) {
		status->stx_mode = seen->mode;
		status->stx_nlink = seen->links;
		status->stx_ino = seen->inode;
		status->stx_size = seen->size_bytes;
		status->stx_dev_major = major(seen->device);
		status->stx_dev_minor = minor(seen->device);
		return 0;
	}
	if (open_links(inspection) < 0)
		return inspection->links;

	int result =
		statx(inspection->links, fd_name(fd).text, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
		      STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE, status);

	return result < 0 ? last_error() : 0;
}

int inspection_access(struct inspection *inspection, int32_t fd, uint16_t *access)
{
	if (open_links(inspection) < 0)
		return inspection->links;
	return descriptor_read_access(inspection->links, fd_name(fd).text, access);
}

int inspection_info(struct inspection *inspection, int32_t fd, struct buffer *text)
{
	if (inspection->infos < 0)
		inspection->infos =
			descriptors_open_folder(inspection->scan, inspection->process, "fdinfo");
	return inspection->infos < 0 ? inspection->infos :
				       file_read_record(inspection->infos, fd_name(fd).text, text);
}

static int read_link(struct inspection *inspection, int32_t fd, struct buffer *link)
{
	if (inspection->seen) {
		buffer_clear(link);
		buffer_add(link, inspection->seen->link);
		return link->failed ? -ENOMEM : 0;
	}
	if (open_links(inspection) < 0)
		return inspection->links;
	return file_read_link(inspection->links, fd_name(fd).text, link);
}

int inspection_path(struct inspection *inspection, int32_t fd, bool deleted, const char **path,
		    uint8_t *state)
{
	const struct descriptor_status *seen = inspection->seen;
	struct buffer *link = &inspection->link;

	*state = ISOTOP_STATE_KNOWN;
	if (seen && *seen->link && !deleted) {
		*path = seen->link;
		return 0;
	}

	int error = read_link(inspection, fd, link);

	if (error || link->length == 0)
		*state = ISOTOP_STATE_UNREADABLE;
	else
		*path = isotop_scan_string(inspection->scan, link->text,
					   deleted ? link_unmarked_length(link) : link->length);
	return error_is_exhaustion(error) ? error : 0;
}

static int note_row(struct inspection *inspection, const void *row)
{
	struct findings *findings = &inspection->findings[inspection->process];

	if (!row || vector_append(&inspection->rows, &row) < 0)
		return -ENOMEM;
	if (findings->count++ == 0)
		findings->first = inspection->rows.count - 1;
	return 0;
}

void *inspection_add(struct inspection *inspection, int32_t fd)
{
	char *row = isotop_scan_add(inspection->scan, INSPECTED_ROWS, inspection->process);

	if (note_row(inspection, row) < 0)
		return NULL;
	memcpy(row + inspection->inspector->fd_offset, &fd, sizeof(fd));
	return row;
}

/* Take the last scan's rows for a range of descriptors: as copies, or where they lie. */
static int carry_over(struct inspection *inspection, int32_t from_fd, int32_t below_fd, bool copy)
{
	const struct inspector *inspector = inspection->inspector;
	size_t count;
	const char *rows = isotop_scan_rows(inspection->scan, inspector->source, INSPECTED_ROWS,
					    inspection->process, &count);
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		const char *row = rows + i * inspector->row_size;
		int32_t fd;

		memcpy(&fd, row + inspector->fd_offset, sizeof(fd));
		if (fd < from_fd || fd >= below_fd)
			continue;
		if (copy)
			row = scan_add_copy(inspection->scan, INSPECTED_ROWS, inspection->process,
					    row);
		error = note_row(inspection, row);
	}
	return error;
}

static const struct progress *progress_before(const struct inspection *inspection, size_t process)
{
	return scan_part(inspection->scan, inspection->inspector->source, INSPECTED_PROGRESS,
			 process);
}

/* Take a process in hand, up to conclude(). */
static void begin(struct inspection *inspection, size_t process, const struct descriptors *list)
{
	inspection->process = process;
	inspection->list = *list;
	if (inspection->inspector->finish)
		scan_open_process(inspection->scan);
}

static int conclude(struct inspection *inspection, struct progress progress)
{
	const struct descriptors *list = &inspection->list;
	const struct progress *before = progress_before(inspection, inspection->process);
	struct findings *findings = &inspection->findings[inspection->process];

	inspection->failures += progress.failures;
	findings->open = true;
	findings->relisted = !before || before->listed_ns != list->reading.time_ns;
	findings->reading = list->reading;
	findings->reading.partial |= progress.next_fd || progress.failures;
	findings->reading.resuming |= progress.next_fd && (!before || before->reading.resuming);
	progress.reading = findings->reading;
	progress.reading.time_ns = isotop_now_ns();
	if (!scan_add_copy(inspection->scan, INSPECTED_PROGRESS, inspection->process, &progress))
		return -ENOMEM;
	if (!inspection->inspector->finish)
		return 0;

	int error = inspection->inspector->finish(inspection);

	scan_close_process(inspection->scan, inspection->process, NULL, 0);
	inspection->rows.count = findings->count = 0;
	return error;
}

/* Returns how many it examined, and leaves `next_fd` at the first that it did not. */
static int64_t examine_some(struct inspection *inspection, int64_t left, struct progress *progress)
{
	const struct descriptors *list = &inspection->list;
	size_t status = 0;
	int32_t start_fd = progress->next_fd;
	int64_t spent = 0;

	progress->next_fd = 0;
	for (size_t i = 0; i < list->count && !isotop_scan_cancelled(inspection->scan); i++) {
		const struct descriptor *descriptor = &list->rows[i];

		if (descriptor->fd < start_fd ||
		    !inspection->inspector->selects(descriptor, inspection->data))
			continue;
		if (spent == left) {
			progress->next_fd = descriptor->fd;
			break;
		}
		spent++;
		while (status < list->status_count && list->statuses[status].fd < descriptor->fd)
			status++;
		inspection->seen = NULL;
		if (status < list->status_count && list->statuses[status].fd == descriptor->fd)
			inspection->seen = &list->statuses[status];

		int error = inspection->inspector->examine(inspection, descriptor);

		if (error_is_exhaustion(error))
			return error;
		progress->failures += error && !error_is_exit(error);
	}
	return spent;
}

static int64_t visit(struct isotop_scan *scan, size_t process, int64_t left, void *data)
{
	struct inspection *inspection = data;
	const struct progress *before = progress_before(inspection, process);
	struct descriptors list = descriptors_of(scan, process);
	struct progress progress = { .listed_ns = list.reading.time_ns,
				     .fingerprint = inspection->fingerprint };

	begin(inspection, process, &list);
	if (!isotop_scan_enter(scan, process)) {
		inspection->list.reading =
			(struct isotop_reading){ .state = ISOTOP_STATE_UNREADABLE,
						 .time_ns = isotop_now_ns() };
		/* With a date that no list has, so that it is tried again. */
		return conclude(inspection,
				(struct progress){ .listed_ns = inspection->list.reading.time_ns });
	}
	if (before && before->next_fd)
		progress = *before;
	inspection->links = inspection->infos = NOT_OPENED;

	int error = carry_over(inspection, 0, progress.next_fd, true);
	int64_t spent = error ? error : examine_some(inspection, left, &progress);

	close_fd(&inspection->links);
	close_fd(&inspection->infos);
	isotop_scan_leave(scan);
	if (spent < 0)
		return spent;
	if (progress.next_fd) {
		error = carry_over(inspection, progress.next_fd, INT32_MAX, true);
		isotop_scan_explain(scan, "%s ran out inside pid %d",
				    inspection->findings[process].idle ?
					    inspection->inspector->idle_option :
					    inspection->inspector->option,
				    isotop_scan_process(scan, process)->pid);
	}
	if (!error)
		error = conclude(inspection, progress);
	return error ? error : spent;
}

static bool awaits_visit(const struct inspection *inspection, size_t process)
{
	return !inspection->findings[process].open && !inspection->findings[process].kept &&
	       descriptors_of(inspection->scan, process).reading.state == ISOTOP_STATE_KNOWN;
}

static bool wants_changed(struct isotop_scan *scan, size_t process, void *data)
{
	const struct inspection *inspection = data;

	return !inspection->findings[process].idle && awaits_visit(inspection, process);
}

static bool wants_idle(struct isotop_scan *scan, size_t process, void *data)
{
	const struct inspection *inspection = data;

	return inspection->findings[process].idle;
}

static int spend(struct inspection *inspection, const char *option,
		 bool (*wants)(struct isotop_scan *, size_t, void *))
{
	int64_t amount = isotop_scan_option_number(inspection->scan, option);

	return budget_spend(inspection->scan,
			    &(struct budget){ option, amount, visit, wants, inspection });
}

/* Deal with a process that needs no visit: it is unreadable, or what was found of it stands. */
static int settle(struct inspection *inspection, size_t process)
{
	const struct inspector *inspector = inspection->inspector;
	const struct progress *before = progress_before(inspection, process);
	struct descriptors list = descriptors_of(inspection->scan, process);

	if (list.reading.state == ISOTOP_STATE_PENDING)
		return 0;
	if (list.reading.state != ISOTOP_STATE_KNOWN) {
		begin(inspection, process, &list);
		return conclude(inspection, (struct progress){ .listed_ns = list.reading.time_ns });
	}
	if (!before || before->reading.resuming || before->listed_ns != list.reading.time_ns ||
	    before->fingerprint != inspection->fingerprint)
		return 0;
	if (inspector->idle_option && list.unchanged && !before->next_fd) {
		inspection->failures += before->failures;
		inspection->findings[process].kept = isotop_scan_keep(inspection->scan, process);
		return 0;
	}
	inspection->findings[process].idle = inspector->idle_option != NULL;
	if (inspector->idle_option || before->next_fd ||
	    (inspector->is_due && inspector->is_due(inspection->scan, process)))
		return 0;
	begin(inspection, process, &list);

	int error = carry_over(inspection, 0, INT32_MAX, true);

	return error ? error : conclude(inspection, *before);
}

/* BPF lists the descriptors of processes whose folders may still be closed to us. */
static void explain_failures(const struct inspection *inspection)
{
	bool privileged =
		capability_held("CAP_SYS_PTRACE") && capability_held("CAP_DAC_READ_SEARCH");

	isotop_scan_explain(
		inspection->scan,
		"cannot examine %zu descriptor%s, as on another user's FUSE mount%s",
		inspection->failures, inspection->failures == 1 ? "" : "s",
		privileged ?
			"" :
			", or in another user's process without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

int inspection_run(struct inspection *inspection)
{
	struct isotop_scan *scan = inspection->scan;
	const struct inspector *inspector = inspection->inspector;
	size_t count = isotop_scan_process_count(scan);
	int error = 0;

	inspection->rows = VECTOR(const void *);
	inspection->findings = calloc(count + 1, sizeof(*inspection->findings));
	if (!inspection->findings)
		return -ENOMEM;
	for (size_t i = 0; !error && i < count; i++)
		error = settle(inspection, i);
	/* The last to be spent decides whether the others are owed a turn. */
	if (!error && inspector->idle_option)
		error = spend(inspection, inspector->idle_option, wants_idle);
	if (!error)
		error = spend(inspection, inspector->option, wants_changed);
	for (size_t i = 0; !error && !inspector->finish && i < count; i++) {
		inspection->process = i;
		if (awaits_visit(inspection, i))
			error = carry_over(inspection, 0, INT32_MAX, false);
	}
	if (inspection->failures)
		explain_failures(inspection);
	return error;
}

void inspection_free(struct inspection *inspection)
{
	buffer_free(&inspection->link);
	vector_free(&inspection->rows);
	free(inspection->findings);
}
