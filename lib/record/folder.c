#include "record/folder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "os/file.h"
#include "util/text.h"

struct segment_name segment_name(uint64_t number)
{
	struct segment_name name;

	snprintf(name.text, sizeof(name.text), "%010" PRIu64 ".isotop", number);
	return name;
}

/* 0 for any other name. */
static uint64_t number_of(const char *name)
{
	uint64_t number;

	if (!text_unsigned(&(const char *){ name }, &number) || number > LAST_SEGMENT_NUMBER)
		return 0;
	return strcmp(segment_name(number).text, name) == 0 ? number : 0;
}

/* Numbers seldom have holes, so the folder is listed only if the adjacent one is absent. */
static int find_neighbour(int folder, uint64_t number, int direction, uint64_t *out)
{
	uint64_t nearest = direction > 0 ? number + 1 : number - 1;

	if (nearest && nearest <= LAST_SEGMENT_NUMBER &&
	    faccessat(folder, segment_name(nearest).text, F_OK, 0) == 0) {
		*out = nearest;
		return 0;
	}

	CLEANUP(directory_close) struct directory listing;
	struct directory_entry entry;
	int error = directory_open(&listing, folder, ".");

	nearest = 0;
	while (!error && directory_next(&listing, &entry)) {
		uint64_t found = number_of(entry.name);

		if (found && COMPARE(found, number) == direction &&
		    (!nearest || COMPARE(nearest, found) == direction))
			nearest = found;
	}
	if (error || listing.error)
		return error ? error : listing.error;
	if (nearest)
		*out = nearest;
	return nearest ? 0 : -ENODATA;
}

int folder_after(int folder, uint64_t number, uint64_t *out)
{
	return find_neighbour(folder, number, 1, out);
}

int folder_before(int folder, uint64_t number, uint64_t *out)
{
	return find_neighbour(folder, number, -1, out);
}

bool folder_is_ours_alone(int folder)
{
	struct stat status;

	if (fstat(folder, &status) < 0 || status.st_uid != geteuid() || (status.st_mode & S_ISVTX))
		return false;

	CLEANUP(directory_close) struct directory listing;
	struct directory_entry entry;

	if (directory_open(&listing, folder, ".") < 0)
		return false;
	while (directory_next(&listing, &entry)) {
		if (!number_of(entry.name) && strcmp(entry.name, LOCK_NAME) != 0)
			return false;
	}
	return !listing.error;
}

int folder_lock(int folder)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	int fd = openat(folder, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return last_error();
	if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
		return fd;

	int error = errno == EAGAIN || errno == EACCES ? -EBUSY : last_error();

	close(fd);
	return error;
}

bool folder_is_locked(int folder)
{
	struct flock lock = { .l_type = F_RDLCK, .l_whence = SEEK_SET };
	CLEANUP(close_fd) int fd = openat(folder, LOCK_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
