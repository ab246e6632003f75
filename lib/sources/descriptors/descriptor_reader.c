#include "sources/descriptors/descriptor_reader.h"

#include <linux/magic.h>
#include <sys/sysmacros.h>

#include <isotop/pipes.h>

#include "os/proc_stat.h"
#include "sources/descriptors/inspection.h"
#include "util/map.h"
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

/* A descriptor that has been closed is left out. */
static int add_link(struct descriptor_reader *reader, struct descriptor_read *read, int folder,
		    int32_t fd)
{
	const struct fd_name name = fd_name(fd);
	int error = file_read_link(folder, name.text, &reader->text);

	if (error_is_refusal(error) || error_is_exhaustion(error))
		return error;
	read->count++;
	if (error && error != -ENAMETOOLONG)
		return 0;

	struct descriptor_status status = { .link = buffer_text(&reader->text) };
	struct descriptor row = { .fd = fd };

	parse_link(status.link, &row);
	/* It costs less now, while the kernel has the link in its caches. */
	if (row.kind == DESCRIPTOR_PIPE && reader->wants_access)
		descriptor_read_access(folder, name.text, &row.access);
	return add(reader, read, &row, &status);
}

/* Since Linux 6.2 the size of the folder is the number of descriptors. */
static bool has_last_count(const struct visit *visit, int folder)
{
	struct stat status;
	size_t count;

	return !visit->start_key && visit_last_items(visit, &count) &&
	       (int64_t)count <= visit->most_items && visit->procfs->real &&
	       fstat(folder, &status) == 0 && status.st_size == (off_t)count;
}

/*
 * Listing the folder costs a third as much as reading its links. While their count stands, the last
 * numbers are tried. Returns 1 if one of them has been closed, and the folder must be listed.
 */
static int read_last_numbers(struct descriptor_reader *reader, struct descriptor_read *read,
			     int folder)
{
	struct visit *visit = read->visit;
	size_t count;
	const struct descriptor *last = visit_last_items(visit, &count);

	for (size_t i = 0; i < count && !isotop_scan_cancelled(read->visit->scan); i++) {
		bool presumed = read->presumes_sockets && last[i].kind == DESCRIPTOR_SOCKET;

		visit_spend(visit, last[i].fd);

		int error = presumed ? vector_append(&visit->items, &last[i]) :
				       add_link(reader, read, folder, last[i].fd);

		if (error || visit->items.count <= i)
			return error ? error : 1;
	}
	read->count = (int64_t)count;
	return 0;
}

static int read_links(struct descriptor_reader *reader, struct descriptor_read *read,
		      bool through_thread)
{
	CLEANUP(directory_close) struct directory folder;
	struct directory_entry entry;
	int error = 0;

	read->visit->spent = 0;
	directory_adopt(&folder, descriptor_folder_open(reader->scan, read->visit->process,
							through_thread, "fd"));
	if (!folder.error && has_last_count(read->visit, folder.fd)) {
		error = read_last_numbers(reader, read, folder.fd);
		if (error <= 0)
			return error;
		visit_restart(read->visit);
		reader->statuses.count = 0;
		read->count = error = 0;
	}
	read->presumes_sockets = false;
	/* The kernel lists descriptor N at position N + 2. */
	if (!folder.error && read->visit->start_key && scan_procfs(reader->scan)->real)
		lseek(folder.fd, (off_t)read->visit->start_key + 2, SEEK_SET);
	while (!error && directory_next(&folder, &entry) &&
	       !isotop_scan_cancelled(read->visit->scan)) {
		if (entry.number < read->visit->start_key)
			continue;
		if (!visit_spend(read->visit, entry.number))
			return 0;
		error = add_link(reader, read, folder.fd, entry.number);
	}
	return error ? error : folder.error;
}

static int add_record(struct descriptor_reader *reader, struct descriptor_read *read,
		      const struct file_record *record)
{
	const struct file_size size = file_record_size(record);
	struct descriptor_status status = { 0 };
	struct descriptor row = {
		.fd = record->fd,
		.never_locked = !record->ever_locked,
		.access = (record->access & FMODE_READ ? S_IRUSR : 0) |
			  (record->access & FMODE_WRITE ? S_IWUSR : 0),
	};

	if (record->file_system == SOCKFS_MAGIC)
		row.kind = DESCRIPTOR_SOCKET;
	else if (record->file_system == PIPEFS_MAGIC)
		row.kind = DESCRIPTOR_PIPE;
	else
		parse_link(file_record_link(record), &row);
	row.inode = (uint32_t)record->inode;
	if (row.kind == DESCRIPTOR_PATH && size.matches_stat)
		status = (struct descriptor_status){
			.device = (uint32_t)makedev(record->device >> 20, record->device & 0xfffff),
			.inode = record->inode,
			.size_bytes = record->size_bytes,
			.blocks = (uint32_t)record->blocks,
			.has_blocks = size.blocks_state == BLOCKS_AS_STAT,
			.links = (uint8_t)LEAST(record->links, UINT8_MAX),
			.mode = record->mode,
		};
	status.link = file_record_link(record);
	read->fingerprint += record->fingerprint;
	if (S_ISREG(record->mode) && record->fd < SIZES_REPORTED)
		read->sizes_hash += hash_bytes(&size, sizeof(size));
	read->netns = record->netns;
	return add(reader, read, &row, &status);
}

static int read_records(struct descriptor_reader *reader, struct descriptor_read *read,
			struct file_listing *listing)
{
	int32_t pid = read->visit->pid;
	const struct file_record *record;
	int error = 0;

	while (!error && !isotop_scan_cancelled(read->visit->scan) &&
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

bool descriptor_is_socket(int links, int32_t fd, uint32_t inode, struct buffer *text)
{
	struct descriptor row;

	if (file_read_link(links, fd_name(fd).text, text) < 0)
		return false;
	parse_link(buffer_text(text), &row);
	return row.kind == DESCRIPTOR_SOCKET && row.inode == inode;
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
