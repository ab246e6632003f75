#include "streams/stream.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>

#define CLOSE_WAIT_NS (10 * NS_PER_MS)

struct stream {
	const struct stream_kind *kind;
	size_t capacity;
	void *data;
	atomic_uint references;

	/* The sampling thread's own. */
	struct thread *thread;
	struct vector handed;
	uint64_t lost_handed;
	uint64_t lost_delivered;

	pthread_mutex_t lock; /* Over the rest. Never held across anything that can block. */
	struct stream_status status;
	int wake_fd;
	int64_t end_ns;
	uint64_t lost;
	size_t first;
	size_t count;
	void *queue[];
};

struct stream *stream_new(const struct stream_kind *kind, size_t capacity, void *data)
{
	struct stream *stream = calloc(1, sizeof(*stream) + capacity * sizeof(void *));

	if (!stream) {
		kind->free_data(data);
		return NULL;
	}
	*stream = (struct stream){
		.kind = kind,
		.capacity = capacity,
		.data = data,
		.references = 1,
		.handed = VECTOR(void *),
		.status.error = -EAGAIN,
		.wake_fd = -1,
		.end_ns = NO_DEADLINE,
	};
	pthread_mutex_init(&stream->lock, NULL);
	return stream;
}

static void *pop(struct stream *stream)
{
	void *item = stream->queue[stream->first];

	/* Starting over keeps a short queue on a few pages. */
	stream->first = --stream->count ? (stream->first + 1) % stream->capacity : 0;
	return item;
}

static void stream_unref(struct stream *stream)
{
	if (!reference_drop(&stream->references))
		return;
	stream_delivered(stream);
	while (stream->count)
		free(pop(stream));
	stream->kind->free_data(stream->data);
	pthread_mutex_destroy(&stream->lock);
	free(stream);
}

static void close_wake_fd(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	close_fd(&stream->wake_fd);
	stream->wake_fd = -1;
	pthread_mutex_unlock(&stream->lock);
}

static void run_thread(void *argument)
{
	struct stream *stream = argument;

	stream->kind->run(stream, stream->data);
	close_wake_fd(stream);
	stream_unref(stream);
}

int stream_start(struct stream *stream)
{
	stream->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stream->wake_fd < 0)
		return last_error();
	reference_take(&stream->references);

	int error = thread_start(stream->kind->thread_name, run_thread, stream, &stream->thread);

	if (error) {
		reference_drop(&stream->references);
		close_wake_fd(stream);
	}
	return error;
}

void stream_close(struct stream *stream)
{
	if (!stream)
		return;
	stream_linger(stream, 0);
	if (stream->thread)
		thread_finish(stream->thread, isotop_now_ns() + CLOSE_WAIT_NS);
	stream_unref(stream);
}

void stream_wake(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	if (stream->wake_fd >= 0)
		eventfd_write(stream->wake_fd, 1);
	pthread_mutex_unlock(&stream->lock);
}

bool stream_linger(struct stream *stream, int64_t linger_ns)
{
	int64_t now_ns = isotop_now_ns();

	/* Only this thread writes it. */
	if (now_ns + linger_ns < stream->end_ns) {
		pthread_mutex_lock(&stream->lock);
		stream->end_ns = now_ns + linger_ns;
		pthread_mutex_unlock(&stream->lock);
		stream_wake(stream);
	}
	return now_ns < stream->end_ns;
}

bool stream_resume(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	bool in_time = isotop_now_ns() < stream->end_ns;

	if (in_time)
		stream->end_ns = NO_DEADLINE;
	pthread_mutex_unlock(&stream->lock);
	return in_time;
}

/* The clock is read under the lock, so that this and stream_resume() cannot disagree. */
static int64_t time_to_end(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	int64_t end_ns = isotop_now_ns() < stream->end_ns ? stream->end_ns : 0;

	pthread_mutex_unlock(&stream->lock);
	return end_ns;
}

bool stream_wait(struct stream *stream, int fd, int64_t deadline_ns)
{
	struct pollfd watched[] = { { stream->wake_fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
	int64_t end_ns = time_to_end(stream);
	eventfd_t wakes;

	poll(watched, COUNT_OF(watched), clock_timeout_ms(LEAST(deadline_ns, end_ns)));
	if (watched[0].revents)
		eventfd_read(stream->wake_fd, &wakes);
	return time_to_end(stream) != 0;
}

void stream_report(struct stream *stream, int error, const char *format, ...)
{
	struct stream_status status = { .error = error };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(status.reason, sizeof(status.reason), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&stream->lock);
	stream->status = status;
	pthread_mutex_unlock(&stream->lock);
}

struct stream_status stream_status(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	struct stream_status status = stream->status;

	pthread_mutex_unlock(&stream->lock);
	return status;
}

void stream_count_loss(struct stream *stream, uint64_t count)
{
	pthread_mutex_lock(&stream->lock);
	stream->lost += count;
	pthread_mutex_unlock(&stream->lock);
}

void stream_push(struct stream *stream, void *item)
{
	size_t capacity = stream->capacity;

	if (!item) {
		stream_count_loss(stream, 1);
		return;
	}
	pthread_mutex_lock(&stream->lock);
	void *oldest = stream->count == capacity ? pop(stream) : NULL;

	stream->lost += oldest != NULL;
	stream->queue[(stream->first + stream->count++) % capacity] = item;
	pthread_mutex_unlock(&stream->lock);
	free(oldest);
}

uint64_t stream_hand_over(struct stream *stream, struct isotop_scan *scan)
{
	const struct stream_kind *kind = stream->kind;
	struct vector *handed = &stream->handed;
	bool delivers = scan_sample(scan)->delivers;

	pthread_mutex_lock(&stream->lock);
	/* Without memory, the rest waits for the next sample. */
	while (delivers && stream->count && handed->count < stream->capacity &&
	       vector_append(handed, &stream->queue[stream->first]) == 0)
		pop(stream);
	stream->lost_handed = stream->lost;
	pthread_mutex_unlock(&stream->lock);

	for (size_t i = 0; delivers && i < handed->count; i++)
		kind->add_row(scan, *(void **)vector_at(handed, i));
	if (stream->lost_handed > stream->lost_delivered)
		isotop_scan_explain(scan, "%" PRIu64 " %s were lost since the last sample",
				    stream->lost_handed - stream->lost_delivered, kind->items);
	return stream->lost_handed;
}

const void *stream_last_handed(const struct stream *stream)
{
	size_t count = stream->handed.count;

	return count ? *(void **)vector_at(&stream->handed, count - 1) : NULL;
}

void stream_delivered(struct stream *stream)
{
	for (size_t i = 0; i < stream->handed.count; i++)
		free(*(void **)vector_at(&stream->handed, i));
	vector_free(&stream->handed);
	stream->lost_delivered = stream->lost_handed;
}
