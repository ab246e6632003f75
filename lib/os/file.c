#include "os/file.h"

#include <dirent.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "util/text.h"

#define READ_BYTES ((size_t)4096)

static int open_with(int at, const char *path, int flags)
{
	int fd = openat(at, path, flags | O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? last_error() : fd;
}

int file_open(int at, const char *path)
{
	return open_with(at, path, 0);
}

int file_open_directory(int at, const char *path)
{
	return open_with(at, path, O_DIRECTORY);
}

static int read_file(int at, const char *path, size_t limit, bool one_piece, struct buffer *buffer)
{
	CLEANUP(close_fd) int fd = file_open(at, path);

	buffer_clear(buffer);
	if (fd < 0)
		return fd;
	do {
		if (!buffer_reserve(buffer, READ_BYTES))
			return -ENOMEM;

		size_t room = LEAST(buffer->capacity - 1, limit) - buffer->length;
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer->text + buffer->length, room));

		if (got < 0)
			return last_error();
		buffer->length += (size_t)got;
		buffer->text[buffer->length] = '\0';
		if (got == 0 || (one_piece && (size_t)got < room))
			break;
	} while (buffer->length < limit);
	return 0;
}

int file_read(int at, const char *path, struct buffer *buffer)
{
	return read_file(at, path, SIZE_MAX, false, buffer);
}

int file_read_some(int at, const char *path, size_t limit, struct buffer *buffer)
{
	return read_file(at, path, limit, false, buffer);
}

int file_read_record(int at, const char *path, struct buffer *buffer)
{
	return read_file(at, path, SIZE_MAX, true, buffer);
}

int file_read_some_of_record(int at, const char *path, size_t limit, struct buffer *buffer)
{
	return read_file(at, path, limit, true, buffer);
}

int file_create_in_memory(const char *name, uint64_t size)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < size)
		return -EFBIG;

	int file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	return file < 0 ? last_error() : file;
}

int file_read_number(int at, const char *path, int64_t *out)
{
	CLEANUP(close_fd) int fd = file_open(at, path);
	char text[32] = "";
	const char *cursor = text;

	if (fd < 0)
		return fd;
	if (TEMP_FAILURE_RETRY(read(fd, text, sizeof(text) - 1)) < 0)
		return last_error();
	return text_signed(&cursor, out) ? 0 : -EBADMSG;
}

int file_status(int at, const char *path, unsigned wanted, struct statx *status)
{
	long result =
		syscall(SYS_statx, at, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, wanted, status);

	/* gVisor has no automounts, and refuses the flag. */
	if (result < 0 && errno == EINVAL)
		result = syscall(SYS_statx, at, path, AT_STATX_DONT_SYNC, wanted, status);
	return result < 0 ? last_error() : 0;
}

int file_read_link(int at, const char *path, struct buffer *buffer)
{
	buffer_clear(buffer);
	if (!buffer_reserve(buffer, PATH_MAX))
		return -ENOMEM;

	ssize_t length = readlinkat(at, path, buffer->text, PATH_MAX);

	if (length < 0)
		return last_error();
	if (length == PATH_MAX) {
		buffer_clear(buffer);
		return -ENAMETOOLONG;
	}
	buffer->length = (size_t)length;
	buffer->text[length] = '\0';
	return 0;
}

size_t link_unmarked_length(const struct buffer *link)
{
	static const char mark[] = " (deleted)";
	size_t size = strlen(mark);
	bool marked = link->length > size && strcmp(link->text + link->length - size, mark) == 0;

	return link->length - (marked ? size : 0);
}

int directory_open(struct directory *directory, int at, const char *path)
{
	return directory_adopt(directory, file_open_directory(at, path));
}

int directory_adopt(struct directory *directory, int fd)
{
	directory->fd = fd;
	directory->error = LEAST(directory->fd, 0);
	directory->position = 0;
	directory->length = 0;
	return directory->error;
}

_Static_assert(offsetof(struct dirent, d_name) == 19, "struct dirent is what getdents64 writes");

static bool directory_fill(struct directory *directory)
{
	if (directory->error)
		return false;

	long length = syscall(SYS_getdents64, directory->fd, directory->entries,
			      sizeof(directory->entries));

	if (length < 0)
		directory->error = last_error();
	directory->position = 0;
	directory->length = (size_t)GREATEST(length, 0);
	return length > 0;
}

bool directory_next(struct directory *directory, struct directory_entry *entry)
{
	while (directory->position < directory->length || directory_fill(directory)) {
		const struct dirent *next = (void *)(directory->entries + directory->position);
		const char *cursor = next->d_name;
		uint64_t number;

		directory->position += next->d_reclen;
		if (!strcmp(next->d_name, ".") || !strcmp(next->d_name, ".."))
			continue;

		bool numeric = text_unsigned(&cursor, &number) && !*cursor && number <= INT32_MAX;

		*entry = (struct directory_entry){ next->d_name, next->d_ino,
						   numeric ? (int32_t)number : -1, next->d_type };
		return true;
	}
	return false;
}

void directory_close(struct directory *directory)
{
	close_fd(&directory->fd);
	directory->fd = -1;
}

enum isotop_state error_state(int error)
{
	switch (error) {
	case 0:
		return ISOTOP_STATE_KNOWN;
	case -ENOENT:
	case -ENODEV:
	case -ENOSYS:
	case -EOPNOTSUPP:
	case -ERROR_NO_LIBMNL:
		return ISOTOP_STATE_UNSUPPORTED;
	default:
		return ISOTOP_STATE_UNREADABLE;
	}
}

const char *error_text(int error)
{
	if (!HAVE_LIBMNL && error == -ERROR_NO_LIBMNL)
		return "this build has no libmnl";
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 32)
	const char *text = strerrordesc_np(-error);

	return text ? text : "Unknown error";
#else
	return strerror(-error);
#endif
}
