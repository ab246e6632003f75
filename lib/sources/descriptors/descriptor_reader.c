#include "sources/descriptors/descriptor_reader.h"

#include <linux/magic.h>
#include <sys/sysmacros.h>

#include <isotop/pipes.h>

#include "os/proc_stat.h"
#include "util/text.h"

static void parse_link(const char *link, struct descriptor *row)
{
	uint64_t inode = 0;

	if (!*link || *link == '/')
		row->kind = DESCRIPTOR_PATH;
	else if (text_skip(&link, "socket:[") && text_unsigned(&link, &inode))
		row->kind = DESCRIPTOR_SOCKET;
	else if (text_skip(&link, "pipe:[") && text_unsigned(&link, &inode))
		row->kind = DESCRIPTOR_PIPE;
	else
		row->kind = DESCRIPTOR_OTHER;
	row->inode = (uint32_t)inode;
}

/* `status` comes with the text of the link. */
static int add(struct descriptor_reader *reader, const struct descriptor_read *read,
	       const struct descriptor *row, struct descriptor_status *status)
{
	const char *rest = status->link;

	if (vector_append(&read->visit->items, row) < 0)
		return -ENOMEM;
	if (row->kind != DESCRIPTOR_PATH)
		return 0;
	status->fd = row->fd;
	status->link = arena_copy(visit_note_arena(read->visit), status->link);
	if (text_skip(&rest, "/dev/") && !text_skip(&rest, "shm/")) {
		struct device_descriptor *device = visit_add(read->visit, row->fd);

		if (!device)
			return -ENOMEM;
		device->path = status->link;
	}
	return vector_append(&reader->statuses, status);
}

int descriptor_folder_open(const struct isotop_scan *scan, size_t process, bool through_thread,
			   const char *name)
{
	int32_t pid = isotop_scan_process(scan, process)->pid;

	if (!through_thread)
		return file_open_directory(isotop_scan_proc_fd(scan), proc_path(pid, name).text);

	CLEANUP(close_fd) int thread = procfs_open_other_thread(scan_procfs(scan), pid);

	return thread < 0 ? thread : file_open_directory(thread, name);
}

static int read_links(struct descriptor_reader *reader, struct descriptor_read *read,
		      bool through_thread)
{
	CLEANUP(directory_close) struct directory folder;
	struct directory_entry entry;

	read->visit->spent = 0;
	directory_adopt(&folder, descriptor_folder_open(reader->scan, read->visit->process,
							through_thread, "fd"));
	/* The kernel lists descriptor N at position N + 2. */
	if (!folder.error && read->visit->start_key && scan_procfs(reader->scan)->real)
		lseek(folder.fd, (off_t)read->visit->start_key + 2, SEEK_SET);
	while (directory_next(&folder, &entry) && !isotop_scan_cancelled(reader->scan)) {
		if (entry.number < read->visit->start_key)
			continue;
		if (!visit_spend(read->visit, entry.number))
			return 0;

		int error = file_read_link(folder.fd, entry.name, &reader->text);

		if (error_is_refusal(error) || error_is_exhaustion(error))
			return error;
		read->count++;
		if (error && error != -ENAMETOOLONG)
			continue;

		struct descriptor_status status = { .link = buffer_text(&reader->text) };
		struct descriptor row = { .fd = entry.number };

		parse_link(status.link, &row);
		/* It costs less now, while the kernel has the link in its caches. */
		if (row.kind == DESCRIPTOR_PIPE && reader->wants_access)
			descriptor_read_access(folder.fd, entry.name, &row.access);
		if (add(reader, read, &row, &status) < 0)
			return -ENOMEM;
	}
	return folder.error;
}

static int add_record(struct descriptor_reader *reader, struct descriptor_read *read,
		      const struct file_record *record)
{
	struct descriptor_status status = { 0 };
	struct descriptor row = {
		.fd = record->fd,
		.inode = (uint32_t)record->inode,
		.access = (record->access & FMODE_READ ? S_IRUSR : 0) |
			  (record->access & FMODE_WRITE ? S_IWUSR : 0),
	};

	if (record->file_system == SOCKFS_MAGIC)
		row.kind = DESCRIPTOR_SOCKET;
	else if (record->file_system == PIPEFS_MAGIC)
		row.kind = DESCRIPTOR_PIPE;
	else
		parse_link(file_record_link(record), &row);
	if (row.kind == DESCRIPTOR_PATH && file_record_matches_stat(record))
		status = (struct descriptor_status){
			.device = (uint32_t)makedev(record->device >> 20, record->device & 0xfffff),
			.inode = record->inode,
			.size_bytes = record->size_bytes,
			.blocks = (uint32_t)record->blocks,
			.has_blocks =
				file_record_has_blocks(record) && record->blocks <= UINT32_MAX,
			.links = (uint8_t)LEAST(record->links, UINT8_MAX),
			.mode = record->mode,
			.never_locked = !record->ever_locked,
		};
	status.link = file_record_link(record);
	read->fingerprint += record->fingerprint;
	read->netns = record->netns;
	return add(reader, read, &row, &status);
}

static int read_records(struct descriptor_reader *reader, struct descriptor_read *read,
			struct file_listing *listing)
{
	int32_t pid = read->visit->pid;
	const struct file_record *record;
	int error = 0;

	while (!error && !isotop_scan_cancelled(reader->scan) &&
	       (record = file_listing_next(listing, pid))) {
		if (record->fd < read->visit->start_key)
			continue;
		if (!visit_spend(read->visit, record->fd))
			break;
		read->count++;
		error = add_record(reader, read, record);
	}
	return error ? error : listing->error;
}

/* The sweep cannot go back, so it serves a process only once all before it have been read. */
static bool sweep_serves(struct descriptor_reader *reader, size_t process)
{
	if (!reader->visited)
		return false;

	bool is_next = process == reader->swept;

	reader->visited[process] = true;
	while (reader->visited[reader->swept])
		reader->swept++;
	return is_next && !reader->sweep.error;
}

static int read_with_bpf(struct descriptor_reader *reader, struct descriptor_read *read)
{
	if (sweep_serves(reader, read->visit->process))
		return read_records(reader, read, &reader->sweep);

	CLEANUP(file_listing_close) struct file_listing listing;

	file_listing_open(&listing, reader->program, read->visit->pid, &reader->text);
	return read_records(reader, read, &listing);
}

/* A zombie has no descriptors, but some kernels give its folder to root. */
static int refusal_unless_ended(struct descriptor_reader *reader, size_t process, int refusal)
{
	int32_t pid = isotop_scan_process(reader->scan, process)->pid;
	int error = procfs_read(scan_procfs(reader->scan), pid, "stat", &reader->text);
	struct proc_stat stat;

	if (error)
		return error_is_exit(error) ? error : refusal;
	return proc_stat_parse(reader->text.text, &stat) && stat.state == 'Z' ? 0 : refusal;
}

/* Where one way finds nothing, the next tells an empty table from a refusal or an ended thread. */
int descriptor_reader_read(struct descriptor_reader *reader, struct descriptor_read *read)
{
	reader->statuses.count = 0;

	int error = !reader->program ? 0 : read_with_bpf(reader, read);

	if (read->count == 0)
		error = read_links(reader, read, false);
	if (read->count > 0 || (error && !error_is_refusal(error)))
		return error;

	int other_error = read_links(reader, read, true);

	read->through_thread = other_error != -ESRCH;
	if (read->through_thread)
		return other_error;
	return error ? refusal_unless_ended(reader, read->visit->process, error) : 0;
}

void descriptor_reader_open(struct descriptor_reader *reader, struct isotop_scan *scan,
			    const struct feature *program)
{
	*reader = (struct descriptor_reader){
		.scan = scan,
		.program = program,
		.wants_access = scan_serves(scan, ISOTOP_SOURCE_PIPES),
		.statuses = VECTOR(struct descriptor_status),
	};
	if (program && scan_is_first(scan) && !scan_is_scoped(scan))
		reader->visited = calloc(isotop_scan_process_count(scan) + 1, sizeof(bool));
	if (reader->visited)
		file_listing_open(&reader->sweep, program, 0, &reader->sweep_chunk);
}

void descriptor_reader_close(struct descriptor_reader *reader)
{
	if (reader->visited)
		file_listing_close(&reader->sweep);
	free(reader->visited);
	buffer_free(&reader->sweep_chunk);
	buffer_free(&reader->text);
	vector_free(&reader->statuses);
}

/* The link's own permissions say it, for a third of the cost of fdinfo. */
int descriptor_read_access(int links, const char *name, uint16_t *access)
{
	struct stat status;

	if (fstatat(links, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return last_error();
	*access = status.st_mode & (S_IRUSR | S_IWUSR);
	return 0;
}
