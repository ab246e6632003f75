/* The handles that are no descriptor: a process's two directories, its program and its mappings. */
#include "os/path_status.h"
#include "scan/stuck.h"
#include "sources/descriptors/handle_reader.h"
#include "sources/descriptors/maps_line.h"
#include "sources/descriptors/overlay.h"
#include "util/text.h"

/* Subvolumes of btrfs repeat inode numbers under one device, so the path is part of the key. */
struct mapped_file_key {
	uint64_t device;
	uint64_t inode;
	uint64_t path_hash;
};

/* All the mappings of one file. The addresses are those of the first. */
struct mapped_file {
	struct maps_line line;
	uint64_t bytes;
};

/* The kernel backs shared anonymous memory with files of these names. */
static bool is_anonymous(const struct maps_line *line)
{
	static const char *const names[] = { "/dev/zero (deleted)", "/anon_hugepage (deleted)",
					     "/[aio] (deleted)" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (text_is(line->path, line->path_length, names[i]))
			return true;
	}
	return *line->path != '/';
}

static bool never_had_a_name(const char *path)
{
	return text_skip(&path, "/memfd:") || text_skip(&path, "/SYSV");
}

static int list_mapped_files(const char *maps, struct vector *files)
{
	CLEANUP(map_free) struct map places = MAP(struct mapped_file_key, size_t);
	struct maps_line line;

	for (const char *text = maps; text; text = text_next_line(text)) {
		if (!maps_line_parse(text, &line) || is_anonymous(&line))
			continue;

		const struct mapped_file_key key = { line.device, line.inode,
						     hash_bytes(line.path, line.path_length) };
		size_t *place = map_insert(&places, &key); /* Counts from 1. */

		line.writable &= line.shared;
		if (!place || (!*place && vector_append(files, &(struct mapped_file){ line }) < 0))
			return -ENOMEM;
		if (!*place)
			*place = files->count;

		struct mapped_file *file = vector_at(files, *place - 1);

		file->bytes += line.end - line.start;
		file->line.readable |= line.readable;
		file->line.writable |= line.writable;
		file->line.executable |= line.executable;
	}
	return 0;
}

/* `link` has the text of the name's link, and `status` is NULL if it is not known. */
static int add_attached(struct handle_reader *reader, struct isotop_handle *handle,
			struct watched_name name, const struct buffer *link,
			const struct statx *status)
{
	size_t length = link_unmarked_length(link);
	int named = length == link->length;

	/* A real name can end like the mark. */
	if (!named && status && (status->stx_mask & STATX_NLINK) && status->stx_nlink > 0)
		named = overlay_has_name(reader->folder, link->text, status);
	if (error_is_exhaustion(named))
		return named;
	handle->deleted = named <= 0;
	if (link->length) {
		handle->path = isotop_scan_string(reader->inspection.visit->scan, link->text,
						  handle->deleted ? length : link->length);
		handle->path_state = ISOTOP_STATE_KNOWN;
	}
	if (status) {
		handle_identify(handle, status);
		name.identity.mount_id = status_mount_id(status);
	}

	int error = handle_find_mount(reader, name.identity.mount_id, handle);

	if (!error)
		error = handle_watch(reader, handle, name);
	return error ? error : handle_add(reader, handle);
}

static int read_link(struct handle_reader *reader, int32_t key)
{
	static const char *const kinds[] = { "cwd", "root", "exe" };
	const char *kind = kinds[key - KEY_CWD];
	struct buffer *link = &reader->inspection.visit->text;
	struct isotop_handle handle = handle_new(kind, NO_FD);
	struct statx status;
	int error = file_read_link(reader->folder, kind, link);

	/* A kernel thread has no program, and a zombie has none of the three. */
	if (error && error != -ENAMETOOLONG)
		return error == -ENOENT ? 0 : error;
	error = path_status(reader->folder, kind, &status);
	if (error_is_exhaustion(error))
		return error;
	return add_attached(reader, &handle, (struct watched_name){ key }, link,
			    error ? NULL : &status);
}

static int find_by_path(int at, const char *path, uint64_t inode, struct statx *status)
{
	int error = path_status_cached(at, path, status);

	return error || status->stx_ino == inode ? error : -ENOENT;
}

/*
 * The numbers in `maps` are not always those of stat(2), and do not tell the mount. Following the
 * mapping's link takes CAP_CHECKPOINT_RESTORE; without that, the file is looked for by its path.
 */
static int find_mapped_file(struct handle_reader *reader, const struct watched_name *name,
			    const char *path, uint64_t inode, struct statx *status)
{
	int error = path_status(reader->folder, watched_link(name).text, status);

	if (!error || error_is_exhaustion(error) || !*path)
		return error;

	CLEANUP(close_fd) int root = openat(reader->folder, "root", O_PATH | O_CLOEXEC);

	error = root < 0 ? last_error() : find_by_path(root, path + 1, inode, status);
	return error && !error_is_exhaustion(error) ? find_by_path(AT_FDCWD, path, inode, status) :
						      error;
}

static int read_mapping(struct handle_reader *reader, const struct mapped_file *file,
			struct isotop_handle_list *list)
{
	static const char *const modes[] = { "", "r", "w", "rw", "x", "rx", "wx", "rwx" };
	const struct maps_line *line = &file->line;
	const struct watched_name name = { KEY_MAPPING, .start = line->start, .end = line->end };
	struct buffer *link = &reader->inspection.visit->text;
	struct isotop_handle handle = handle_new("mapping", NO_FD);
	struct statx status;

	/* In `maps`, a newline in a name looks like these four characters in a name. */
	if (!memmem(line->path, line->path_length, "\\012", 4) ||
	    file_read_link(reader->folder, watched_link(&name).text, link) < 0) {
		buffer_clear(link);
		buffer_append(link, line->path, line->path_length);
	}

	int error = link->failed ?
			    -ENOMEM :
			    find_mapped_file(reader, &name, link->text, line->inode, &status);

	if (error_is_exhaustion(error))
		return error;
	handle.device = (uint32_t)line->device;
	handle.inode = line->inode;
	handle.mapped_bytes = file->bytes;
	handle.mode = modes[line->readable + 2 * line->writable + 4 * line->executable];
	handle.device_state = handle.inode_state = handle.mapped_state = ISOTOP_STATE_KNOWN;
	handle.mode_state = *handle.mode ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	error = add_attached(reader, &handle, name, link, error ? NULL : &status);
	if (handle.deleted && line->executable && !never_had_a_name(handle.path))
		list->runs_deleted_code = true;
	return error;
}

static int read_mappings(struct handle_reader *reader, struct isotop_handle_list *list)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	CLEANUP(vector_free) struct vector files = VECTOR(struct mapped_file);
	int error = file_read(reader->folder, "maps", &maps);

	if (!error)
		error = list_mapped_files(maps.text, &files);
	for (size_t i = 0; !error && i < files.count; i++) {
		scan_show_progress(reader->inspection.visit->scan);
		error = read_mapping(reader, vector_at(&files, i), list);
	}
	list->deleted_code_state = !error && !maps.length ? ISOTOP_STATE_NONE : error_state(error);
	return error == -ENOENT ? 0 : error;
}

int handle_read_attached(struct handle_reader *reader, struct isotop_handle_list *list)
{
	int folder = handle_reader_folder(reader);
	int error = LEAST(folder, 0);

	list->deleted_code_state = ISOTOP_STATE_UNREADABLE;
	for (int32_t key = KEY_CWD; !error && key < KEY_MAPPING; key++)
		error = read_link(reader, key);
	return error ? error : read_mappings(reader, list);
}
