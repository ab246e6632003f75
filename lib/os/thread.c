#include "os/thread.h"

#include <signal.h>
#include <sys/prctl.h>

/* The usual 8 MiB count against RLIMIT_AS. This leaves room for NVML, NSS and hosts' sources. */
#define STACK_BYTES ((size_t)1 << 20)

struct thread {
	pthread_t id;
	const char *name;
	void (*run)(void *);
	void *argument;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool ended;
	bool detached;
};

static void thread_free(struct thread *thread)
{
	pthread_cond_destroy(&thread->changed);
	pthread_mutex_destroy(&thread->lock);
	free(thread);
}

static void *thread_main(void *argument)
{
	struct thread *thread = argument;

	prctl(PR_SET_NAME, thread->name);
	thread->run(thread->argument);

	pthread_mutex_lock(&thread->lock);
	bool detached = thread->detached;

	thread->ended = true;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	if (detached)
		thread_free(thread);
	return NULL;
}

static int create(struct thread *thread)
{
	pthread_attr_t attributes;
	int error = pthread_attr_init(&attributes);

	if (error)
		return error;
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	error = pthread_create(&thread->id, &attributes, thread_main, thread);
	pthread_attr_destroy(&attributes);
	/* glibc takes the host's thread-local variables out of the stack, and they may not fit. */
	return error == EINVAL ? pthread_create(&thread->id, NULL, thread_main, thread) : error;
}

int thread_start(const char *name, void (*run)(void *), void *argument, struct thread **out)
{
	struct thread *thread = malloc(sizeof(*thread));
	sigset_t all;
	sigset_t before;

	if (!thread)
		return -ENOMEM;
	*thread = (struct thread){ .name = name, .run = run, .argument = argument };
	pthread_mutex_init(&thread->lock, NULL);
	condition_init(&thread->changed);

	/* It inherits the mask, so there is no moment at which it could take a signal. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = create(thread);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error) {
		thread_free(thread);
		return -EAGAIN;
	}
	*out = thread;
	return 0;
}

bool thread_finish(struct thread *thread, int64_t deadline_ns)
{
	pthread_t id = thread->id;

	pthread_mutex_lock(&thread->lock);
	while (!thread->ended && condition_wait(&thread->changed, &thread->lock, deadline_ns))
		continue;

	bool ended = thread->ended;

	thread->detached = !ended;
	pthread_mutex_unlock(&thread->lock);
	if (!ended) {
		pthread_detach(id);
		return false;
	}
	pthread_join(id, NULL);
	thread_free(thread);
	return true;
}

void condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns)
{
	if (deadline_ns == NO_DEADLINE)
		return pthread_cond_wait(condition, lock) == 0;

	struct timespec until = clock_timespec(deadline_ns);

	return pthread_cond_timedwait(condition, lock, &until) == 0;
}
