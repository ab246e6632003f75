#include "os/timed_read.h"

#include <stdio.h>

#include "os/thread.h"

#define WAIT_NS (250 * NS_PER_MS)

/* The caller and the thread each hold a reference. */
struct timed_read {
	atomic_uint references;
	uint64_t key;
	int at; /* A copy, as the thread may outlive the caller's. */
	char path[96];
	struct buffer text;
	int error;
};

static void release(struct timed_read *read)
{
	if (!reference_drop(&read->references))
		return;
	close_fd(&read->at);
	buffer_free(&read->text);
	free(read);
}

static void run(void *argument)
{
	struct timed_read *read = argument;

	read->error = file_read(read->at, read->path, &read->text);
	release(read);
}

static void forget_returned(struct timed_reads *reads)
{
	for (size_t i = reads->stuck_count; i-- > 0;) {
		if (atomic_load(&reads->stuck[i]->references) == 1) {
			release(reads->stuck[i]);
			reads->stuck[i] = reads->stuck[--reads->stuck_count];
		}
	}
}

static bool may_start(const struct timed_reads *reads, uint64_t key)
{
	for (size_t i = 0; i < reads->stuck_count; i++) {
		if (reads->stuck[i]->key == key)
			return false;
	}
	return reads->stuck_count < MAX_STUCK_READS;
}

int timed_read(struct timed_reads *reads, uint64_t key, int at, const char *path,
	       struct buffer *text)
{
	buffer_clear(text);
	forget_returned(reads);
	if (!may_start(reads, key))
		return -ETIMEDOUT;

	struct timed_read *read = calloc(1, sizeof(*read));
	struct thread *thread;

	if (!read)
		return -ENOMEM;
	atomic_init(&read->references, 2);
	read->key = key;
	snprintf(read->path, sizeof(read->path), "%s", path);
	read->at = fcntl(at, F_DUPFD_CLOEXEC, 0);

	int error = read->at < 0 ? last_error() : thread_start("isotop-read", run, read, &thread);

	if (error) {
		close_fd(&read->at);
		free(read);
		/* With no thread to be had and nothing stuck so far, the caller reads. */
		if (error == -EAGAIN && !reads->stuck_count)
			return file_read(at, path, text);
		return error == -EAGAIN ? -ETIMEDOUT : error;
	}
	if (!thread_finish(thread, isotop_now_ns() + WAIT_NS)) {
		reads->stuck[reads->stuck_count++] = read;
		return -ETIMEDOUT;
	}
	error = read->error;
	buffer_free(text);
	*text = read->text;
	read->text = (struct buffer){ 0 };
	release(read);
	return error;
}

void timed_reads_free(struct timed_reads *reads)
{
	while (reads->stuck_count)
		release(reads->stuck[--reads->stuck_count]);
}
