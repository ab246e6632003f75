#include "sources/descriptors/inspection.h"

#include <sys/sysmacros.h>

#include "os/privilege.h"
#include "sources/descriptors/overlay.h"
#include "util/text.h"

#define NOT_OPENED INT32_MIN

struct fd_name fd_name(int32_t fd)
{
	struct fd_name name = { "" };

	text_put_number(name.text, (uint32_t)fd);
	return name;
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
		status->stx_mask = seen->has_blocks ? STATX_BLOCKS : 0;
		status->stx_blocks = seen->blocks;
		status->stx_mode = seen->mode;
		status->stx_nlink = seen->links;
		status->stx_ino = seen->inode;
		status->stx_size = seen->size_bytes;
		status->stx_dev_major = major(seen->device);
		status->stx_dev_minor = minor(seen->device);
		return 0;
	}
	return inspection_stat_afresh(inspection, fd, status);
}

int inspection_stat_afresh(struct inspection *inspection, int32_t fd, struct statx *status)
{
	if (open_links(inspection) < 0)
		return inspection->links;
	return file_status(inspection->links, fd_name(fd).text, INSPECTION_STATX_FIELDS, status);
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

int inspection_link(struct inspection *inspection, int32_t fd, struct buffer *link)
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

/* Whether the descriptor's mount is an overlay; or an error. */
static int is_on_overlay(struct inspection *inspection, int32_t fd, int folder)
{
	CLEANUP(buffer_free) struct buffer info = { 0 };
	int error = inspection_info(inspection, fd, &info);
	uint64_t mount_id;

	if (error || !text_field(info.text, "mnt_id", &mount_id))
		return error;
	if (mount_id != inspection->mount_id) {
		int found = overlay_has_mount(inspection->visit->procfs, folder, mount_id);

		if (found < 0)
			return found;
		inspection->mount_id = mount_id;
		inspection->is_overlay = found;
	}
	return inspection->is_overlay;
}

/* For a file with one link and a marked path: see overlay.h. Returns 1, 0 or an error. */
static int is_deleted_lower_file(struct inspection *inspection, int32_t fd,
				 const struct statx *status, const char *link)
{
	uint16_t access = 0;
	int error = S_ISREG(status->stx_mode) ? inspection_access(inspection, fd, &access) : 0;

	/* Opening a file for writing moves it to the upper layer, where link counts are right. */
	if (error || (access & S_IWUSR))
		return error;

	CLEANUP(close_fd)
	int folder =
		descriptors_open_folder(inspection->visit->scan, inspection->visit->process, ".");
	int on_overlay = folder < 0 ? folder : is_on_overlay(inspection, fd, folder);

	if (on_overlay <= 0)
		return on_overlay;

	int named = overlay_has_name(folder, link, status);

	return named < 0 ? named : !named;
}

int inspection_path(struct inspection *inspection, int32_t fd, const struct statx *status,
		    const char **path, uint8_t *state)
{
	const struct descriptor_status *seen = inspection->seen;
	struct buffer *link = &inspection->visit->text;
	int deleted = status && status->stx_nlink == 0;

	*state = ISOTOP_STATE_KNOWN;
	/* Only a text that ends in a bracket can have the mark. */
	if (seen && *seen->link && seen->link[strlen(seen->link) - 1] != ')') {
		*path = seen->link;
		return deleted;
	}

	int error = inspection_link(inspection, fd, link);

	if (error || link->length == 0) {
		*state = ISOTOP_STATE_UNREADABLE;
		return error_is_exhaustion(error) ? error : deleted;
	}
	if (status && status->stx_nlink == 1 && link_unmarked_length(link) < link->length)
		deleted = is_deleted_lower_file(inspection, fd, status, link->text);
	*path = isotop_scan_string(inspection->visit->scan, link->text,
				   deleted > 0 ? link_unmarked_length(link) : link->length);
	return error_is_exhaustion(deleted) ? deleted : deleted > 0;
}

bool inspection_selects_paths(const struct descriptor *descriptor, void *data)
{
	return descriptor->kind == DESCRIPTOR_PATH;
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
		if (error && !error_is_exit(error)) {
			state->failures++;
			state->error = error;
		}
	}
	return 0;
}

void inspection_begin(struct inspection *inspection)
{
	inspection->list = descriptors_of(inspection->visit->scan, inspection->visit->process);
	inspection->links = inspection->infos = NOT_OPENED;
}

void inspection_end(struct inspection *inspection)
{
	close_fd(&inspection->links);
	close_fd(&inspection->infos);
}

int inspection_run(struct inspection *inspection)
{
	struct visit *visit = inspection->visit;
	struct inspection_state *state = visit->state;
	struct isotop_reading *part = visit_part(visit);

	if (!part)
		return -ENOMEM;
	if (!visit->start_key)
		*state = (struct inspection_state){ 0 };
	inspection_begin(inspection);

	int error = examine_all(inspection, state);

	inspection_end(inspection);
	*part = inspection->list.reading;
	part->partial |= state->failures > 0;
	return error;
}

/* BPF lists the descriptors of processes whose folders may still be closed to us. */
static void explain_refusals(struct isotop_scan *scan, size_t count)
{
	isotop_scan_explain(
		scan, "cannot examine %zu descriptor%s, as on another user's FUSE mount%s", count,
		count == 1 ? "" : "s",
		privilege_opens_all_processes() ?
			"" :
			", or in another user's process without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

int inspection_scan(struct isotop_scan *scan, uint64_t source, const struct driver *driver,
		    void *data)
{
	int error = driver_run(scan, driver, data);
	size_t refusals = 0;
	size_t failures = 0;
	int cause = 0;

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++) {
		const struct inspection_state *state = driver_find(scan, source, i).state;

		if (!state || !state->failures)
			continue;
		if (error_is_refusal(state->error)) {
			refusals += state->failures;
		} else {
			failures += state->failures;
			cause = state->error;
		}
	}
	if (refusals)
		explain_refusals(scan, refusals);
	if (failures)
		isotop_scan_explain(scan, "cannot examine %zu descriptor%s: %s", failures,
				    failures == 1 ? "" : "s", error_text(cause));
	return error;
}
