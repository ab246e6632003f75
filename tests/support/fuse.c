#include "support/fuse.h"

#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "support/support.h"

static void answer(int device, const struct fuse_in_header *request)
{
	static const struct fuse_init_out init = { .major = 7, .minor = 23, .max_write = 4096 };
	static const struct fuse_open_out opened = { .open_flags = FOPEN_DIRECT_IO };
	static const struct fuse_attr_out status = {
		.attr = { .ino = 1, .size = FUSE_FILE_BYTES, .mode = S_IFREG | 0644, .nlink = 1 },
	};
	struct fuse_out_header header = { .unique = request->unique };
	struct iovec parts[2] = { { &header, sizeof(header) } };

	if (request->opcode == FUSE_INIT)
		parts[1] = (struct iovec){ (void *)&init, sizeof(init) };
	else if (request->opcode == FUSE_OPEN)
		parts[1] = (struct iovec){ (void *)&opened, sizeof(opened) };
	else if (request->opcode == FUSE_GETATTR)
		parts[1] = (struct iovec){ (void *)&status, sizeof(status) };
	else if (request->opcode != FUSE_READ && request->opcode != FUSE_RELEASE)
		header.error = -ENOSYS;
	header.len = (uint32_t)(sizeof(header) + parts[1].iov_len);
	/* It fails if the request wanted no answer, or was given up. */
	if (writev(device, parts, 2) < 0)
		require(errno == ENOENT || errno == EINVAL || errno == ENODEV);
}

static void serve(struct child *self)
{
	static _Alignas(8) char request[FUSE_MIN_READ_BUFFER * 2];
	int device = open("/dev/fuse", O_RDWR);
	const char *options = test_format("fd=%d,rootmode=100000,user_id=0,group_id=0", device);

	require(device >= 0 && mount("isotop-test", self->argument, "fuse", 0, options) == 0);
	require(read(device, request, sizeof(request)) > 0);
	answer(device, (void *)request);
	sem_post(&self->paused);
	while (TEMP_FAILURE_RETRY(read(device, request, sizeof(request))) > 0)
		answer(device, (void *)request);
}

struct child *fuse_cover(const char *path)
{
	struct stat status;

	skip_unless_root("to open /dev/fuse");
	require(getenv("ISOTOP_SANDBOX"));

	struct child *daemon = child_start(serve, (void *)path);

	require(stat(path, &status) == 0 && status.st_size == FUSE_FILE_BYTES);
	return daemon;
}

void fuse_release(struct child *daemon)
{
	child_resume(daemon);
	require(umount2(daemon->argument, MNT_DETACH) == 0);
}
