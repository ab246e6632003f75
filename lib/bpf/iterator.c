#include "bpf/iterator.h"

#include <sys/syscall.h>

#include "scan/scan.h"

/* The part of <linux/bpf.h> that is needed here, as older headers lack it. */
enum { LINK_CREATE = 28, ITER_CREATE = 33 };
enum { TRACE_ITER = 28 };

struct link_request {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t flags;
	uint64_t filter;
	uint32_t filter_size;
	uint32_t reserved;
};

int bpf_request(int command, const void *request, size_t size)
{
	long result = syscall(SYS_bpf, command, request, size);

	return result < 0 ? last_error() : (int)result;
}

int iterator_attach(int program, int32_t tid)
{
	const struct link_request request = {
		.program = (uint32_t)program,
		.attach_type = TRACE_ITER,
		.filter = tid ? (uintptr_t)&tid : 0,
		.filter_size = tid ? sizeof(tid) : 0,
	};

	return bpf_request(LINK_CREATE, &request, sizeof(request));
}

int iterator_open(int link)
{
	return bpf_request(ITER_CREATE, &link, sizeof(link));
}

/* The kernel fills eight pages at a time. With room for them all, it hands over whole records. */
size_t iterator_chunk_bytes(void)
{
	return 8 * (size_t)getpagesize();
}

int iterator_read(int iterator, struct buffer *records)
{
	size_t room = iterator_chunk_bytes();

	if (!buffer_reserve(records, room))
		return -ENOMEM;

	ssize_t size = TEMP_FAILURE_RETRY(read(iterator, records->text + records->length, room));

	if (size < 0)
		return last_error();
	records->length += (size_t)size;
	return (int)size;
}

int iterator_read_all(int link, struct buffer *records)
{
	CLEANUP(close_fd) int iterator = iterator_open(link);
	int size = iterator < 0 ? iterator : 1;

	buffer_clear(records);
	while (size > 0)
		size = iterator_read(iterator, records);
	return size;
}

int iterator_load(struct isotop_scan *scan, enum program program)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	const char *path = isotop_scan_option_text(scan, "frame_path");

	if ((strcmp(path, "auto") != 0 && strcmp(path, "bpf") != 0) ||
	    !scan_procfs(scan)->own_namespace)
		return -EOPNOTSUPP;

	int result = atomic_exchange(&scan_spare_programs(scan)->fds[program], -1);

	if (result < 0)
		result = program_load(program, 0, NULL, &reason);
	/* What keeps every program from loading is in `frame_path_reason` already. */
	if (result < 0 && result != -EPERM && result != -EOPNOTSUPP)
		scan_note_fallback(scan, buffer_text(&reason));
	return result;
}
