/* Threads that take none of the host's signals, and that nobody has to wait for without limit. */
#pragma once

#include <pthread.h>

#include "os/clock.h"

struct thread;

/* `name` must be static, and at most 15 bytes long. */
int thread_start(const char *name, void (*run)(void *), void *argument, struct thread **out);

/* Join the thread if it ends by the deadline (true), or else detach it. Frees the handle. */
bool thread_finish(struct thread *thread, int64_t deadline_ns);

/* A condition variable on the monotonic clock. */
void condition_init(pthread_cond_t *condition);

/* False if the deadline has passed. */
bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);
