/* Real child processes that a test steps through. They are steered with no descriptor. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In memory that both sides share. */
struct child {
	pid_t pid;
	void *argument;
	int64_t values[16]; /* For either side to tell the other something. */
	sem_t paused;
	sem_t resumed;
	bool frozen;
	bool reaped;
	struct child *next;
};

/* Checks with require(), as cmocka's own do not work in a child. May be NULL. */
typedef void (*child_body)(struct child *self);

/*
 * Fork, and wait until the body pauses or returns. After that the child sleeps until it is stopped.
 */
struct child *child_start(child_body body, void *argument);

/* The same with a given pid, in the test's own pid namespace. */
struct child *child_start_as(pid_t pid, child_body body, void *argument);

/* In the child: let the test go on, and wait to be resumed. */
void child_pause(struct child *self);

/* Let the child run to its next pause, or to the end of its body. */
void child_step(struct child *child);

/* Let it run, and do not wait. */
void child_resume(struct child *child);

/* Wait until it pauses or its body returns. */
void child_await(struct child *child);

/* Wait until it sleeps in the kernel, so that its counters stand still. */
void child_await_sleep(const struct child *child);

/* Stop it until it is resumed. Under TSan even a sleeping child has a thread that keeps waking. */
void child_freeze(struct child *child);

/* Kill and reap it. */
void child_stop(struct child *child);

/* Run a function to its end in a child, and fail the test if that fails. */
void child_run(child_body body, void *argument);

/* In the child: become this user and group, with no capabilities. */
void child_become(uid_t uid);

/* The same, with these capabilities, such as "cap_bpf,cap_perfmon=ep". */
void child_become_with(uid_t uid, const char *capabilities);

/* In the child: use so much CPU time. */
void child_spin(double seconds);

/* In a process that a child has forked: sleep until killed. */
_Noreturn void child_rest(void);

bool child_is_self(void);
void children_stop(void);
