#include "os/path_status.h"

#include <sys/sysmacros.h>

#include "os/privilege.h"
#include "os/thread.h"

/* From the headers of Linux 5.8 and 5.12, which older ones lack. */
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#define RESOLVE_WITHOUT_LINKS 0x04
#define RESOLVE_ONLY_CACHED 0x20
#define HAS_MOUNT_ID 0x1000
#define MOUNT_ID_AT 0x90
#define IS_MOUNT_ROOT 0x2000

#define WANTED (STATX_TYPE | STATX_NLINK | STATX_INO)

struct open_request {
	uint64_t flags;
	uint64_t mode;
	uint64_t resolve;
};

/* The caller and the thread each hold a reference. */
struct lookup {
	atomic_uint references;
	int error;
	struct statx status;
	char path[];
};

int path_status(int at, const char *path, struct statx *status)
{
	int error = file_status(at, path, WANTED, status);

	return error == -EACCES ? file_status(at, path, 0, status) : error;
}

int path_open_cached(int at, const char *path, bool follows_links)
{
	/* Filters that are older than openat2(2) can kill for it. */
	if (seccomp_filters_thread())
		return -ENOSYS;

	const struct open_request request = {
		.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
		.resolve = RESOLVE_ONLY_CACHED | (follows_links ? 0 : RESOLVE_WITHOUT_LINKS),
	};
	int fd = (int)syscall(SYS_openat2, at, path, &request, sizeof(request));

	return fd < 0 ? last_error() : fd;
}

int path_status_cached(int at, const char *path, struct statx *status)
{
	CLEANUP(close_fd) int fd = path_open_cached(at, path, true);

	if (fd < 0)
		return fd;
	if (syscall(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, WANTED, status))
		return last_error();
	return 0;
}

static void release(struct lookup *lookup)
{
	if (reference_drop(&lookup->references))
		free(lookup);
}

static void look_up(void *argument)
{
	struct lookup *lookup = argument;

	lookup->error = path_status(AT_FDCWD, lookup->path, &lookup->status);
	release(lookup);
}

int path_status_timed(const char *path, int timeout_ms, struct statx *status)
{
	size_t size = strlen(path) + 1;
	struct lookup *lookup = calloc(1, sizeof(*lookup) + size);
	struct thread *thread;

	if (!lookup)
		return -ENOMEM;
	atomic_init(&lookup->references, 2);
	memcpy(lookup->path, path, size);

	int error = thread_start("isotop-path", look_up, lookup, &thread);

	if (error) {
		free(lookup);
		return error;
	}
	error = thread_finish(thread, clock_deadline(timeout_ms)) ? lookup->error : -ETIMEDOUT;
	if (!error)
		*status = lookup->status;
	release(lookup);
	return error;
}

uint32_t status_device(const struct statx *status)
{
	return (uint32_t)makedev(status->stx_dev_major, status->stx_dev_minor);
}

uint64_t status_mount_id(const struct statx *status)
{
	uint64_t id = 0;

	if (status->stx_mask & HAS_MOUNT_ID)
		memcpy(&id, (const char *)status + MOUNT_ID_AT, sizeof(id));
	return id;
}

int status_is_mount_point(const struct statx *status)
{
	if (!(status->stx_attributes_mask & IS_MOUNT_ROOT))
		return -ENOSYS;
	return (status->stx_attributes & IS_MOUNT_ROOT) != 0;
}
