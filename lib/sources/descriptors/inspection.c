#include "sources/descriptors/inspection.h"

#include <sys/sysmacros.h>

#include "os/privilege.h"

#define NOT_OPENED INT32_MIN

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
		inspection->links = descriptors_open_folder(inspection->visit->scan,
							    inspection->visit->process, "fd");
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
	return file_status(inspection->links, fd_name(fd).text,
			   STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE, status);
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
		inspection->infos = descriptors_open_folder(inspection->visit->scan,
							    inspection->visit->process, "fdinfo");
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
	struct buffer *link = &inspection->visit->text;

	*state = ISOTOP_STATE_KNOWN;
	if (seen && *seen->link && !deleted) {
		*path = seen->link;
		return 0;
	}

	int error = read_link(inspection, fd, link);

	if (error || link->length == 0)
		*state = ISOTOP_STATE_UNREADABLE;
	else
		*path = isotop_scan_string(inspection->visit->scan, link->text,
					   deleted ? link_unmarked_length(link) : link->length);
	return error_is_exhaustion(error) ? error : 0;
}

static int examine_all(struct inspection *inspection, struct inspection_state *state)
{
	const struct descriptors *list = &inspection->list;
	struct visit *visit = inspection->visit;
	size_t status = 0;

	for (size_t i = 0; i < list->count && !isotop_scan_cancelled(visit->scan); i++) {
		const struct descriptor *descriptor = &list->rows[i];

		if (!inspection->selects(descriptor, visit->data) ||
		    !visit_takes(visit, descriptor->fd))
			continue;
		while (status < list->status_count && list->statuses[status].fd < descriptor->fd)
			status++;
		inspection->seen = NULL;
		if (status < list->status_count && list->statuses[status].fd == descriptor->fd)
			inspection->seen = &list->statuses[status];

		int error = inspection->examine(inspection, descriptor);

		if (error_is_exhaustion(error))
			return error;
		state->failures += error && !error_is_exit(error);
	}
	return 0;
}

int inspection_run(struct inspection *inspection)
{
	struct visit *visit = inspection->visit;
	struct inspection_state *state = visit->state;
	struct isotop_reading *part = visit_part(visit);

	if (!part)
		return -ENOMEM;
	if (!visit->start_key)
		state->failures = 0;
	inspection->list = descriptors_of(visit->scan, visit->process);
	inspection->links = inspection->infos = NOT_OPENED;

	int error = examine_all(inspection, state);

	close_fd(&inspection->links);
	close_fd(&inspection->infos);
	*part = inspection->list.reading;
	part->partial |= state->failures > 0;
	return error;
}

/* BPF lists the descriptors of processes whose folders may still be closed to us. */
static void explain_failures(struct isotop_scan *scan, size_t count)
{
	bool privileged =
		capability_held("CAP_SYS_PTRACE") && capability_held("CAP_DAC_READ_SEARCH");

	isotop_scan_explain(
		scan, "cannot examine %zu descriptor%s, as on another user's FUSE mount%s", count,
		count == 1 ? "" : "s",
		privileged ?
			"" :
			", or in another user's process without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

int inspection_scan(struct isotop_scan *scan, uint64_t source, const struct driver *driver,
		    void *data)
{
	int error = driver_run(scan, driver, data);
	size_t failures = 0;

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++) {
		const struct inspection_state *state = driver_find(scan, source, i).state;

		failures += state ? state->failures : 0;
	}
	if (failures)
		explain_failures(scan, failures);
	return error;
}
