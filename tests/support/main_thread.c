#include "support/main_thread.h"

#include <pthread.h>

#include "os/file.h"
#include "support/support.h"

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void end_main_thread(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
	child_pause(self);
	pthread_exit(NULL);
}

static bool main_thread_has_ended(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };

	require(file_read(AT_FDCWD, test_format("/proc/%d/status", pid), &status) == 0);
	return strstr(status.text, "(zombie)");
}

struct child *child_without_main_thread(void)
{
	struct child *child = child_start(end_main_thread, NULL);

	child_resume(child);
	wait_until(main_thread_has_ended(child->pid));
	return child;
}

struct child *child_zombie(void)
{
	struct child *child = child_start(NULL, NULL);

	kill(child->pid, SIGKILL);
	wait_until(main_thread_has_ended(child->pid));
	return child;
}
