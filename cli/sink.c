#include "sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <isotop/isotop.h>

#include "fail.h"

#define NS_PER_SECOND 1000000000

static volatile sig_atomic_t writing;
static volatile sig_atomic_t deferred_signal;
static volatile sig_atomic_t resized;

/* The kernel drops a signal with no handler that is sent to pid 1, as in a container. */
static void end_by(int number)
{
	signal(number, SIG_DFL);
	raise(number);
	_exit(128 + number);
}

/* A second signal ends even a write that nobody reads. */
static void on_signal(int number)
{
	if (!writing || deferred_signal)
		end_by(number);
	deferred_signal = number;
}

void sink_watch_signals(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_NODEFER };
	struct sigaction before;

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static void on_resize(int number)
{
	resized = true;
}

/* The signal is blocked except in sink_wait(), so that it cuts no sample short. */
void sink_watch_resizes(void)
{
	sigset_t resize;

	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	sigaction(SIGWINCH, &(struct sigaction){ .sa_handler = on_resize }, NULL);
}

bool sink_was_resized(void)
{
	return resized;
}

void sink_hold_signals(void)
{
	writing = true;
}

void sink_release_signals(void)
{
	writing = false;
	if (deferred_signal)
		end_by(deferred_signal);
}

static int write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t written = write(fd, text, left);

		if (written >= 0) {
			text += written;
			left -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

static int write_in_place(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int error = write_all(fd, text);

	return close(fd) < 0 && !error ? -errno : error;
}

/* The file in between does not end as the real one does, so node_exporter passes over it. */
static int replace(const char *path, mode_t mode, const char *text)
{
	struct draft name;

	fprintf(draft_open(&name), "%s.XXXXXX", path);

	char *temporary = draft_close(&name);
	int fd = mkostemp(temporary, O_CLOEXEC);
	int error = fd < 0 ? -errno : write_all(fd, text);

	if (!error && (fchmod(fd, mode) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0))
		error = -errno;
	if (fd >= 0 && error)
		unlink(temporary);
	if (fd >= 0)
		close(fd);
	free(temporary);
	return error;
}

static int write_file(const char *path, const char *text)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	if (stat(path, &status) < 0)
		return replace(path, 0666 & ~mask, text);
	/* A device or a FIFO must stay what it is, and so must a link. */
	if (!S_ISREG(status.st_mode))
		return write_in_place(path, text);

	char *target = realpath(path, NULL);
	int error = target ? replace(target, status.st_mode & 0777, text) : -errno;

	free(target);
	return error;
}

bool sink_write(const char *path, const char *text)
{
	sink_hold_signals();

	int error = path ? write_file(path, text) : write_all(STDOUT_FILENO, text);

	sink_release_signals();
	if (error && error != -EPIPE)
		fail(EXIT_FAILURE, "cannot write %s: %s", path ? path : "the output",
		     strerror(-error));
	return !error;
}

bool sink_wait(const char *path, int64_t until_ns)
{
	struct pollfd output = { .fd = path ? -1 : STDOUT_FILENO };
	sigset_t all, usual, waiting;
	bool gone = false;

	/* Signals come only inside ppoll, so none slips in between the check and the sleep. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	waiting = usual;
	sigdelset(&waiting, SIGWINCH);
	resized = false;
	for (int64_t left;
	     !gone && !deferred_signal && !resized && (left = until_ns - isotop_now_ns()) > 0;)
		gone = ppoll(&output, 1,
			     &(struct timespec){ left / NS_PER_SECOND, left % NS_PER_SECOND },
			     &waiting) > 0;
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return !gone && !deferred_signal;
}

struct screen sink_screen(const char *path)
{
	const char *columns = getenv("COLUMNS");
	long width = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize size = { 0 };

	if (path)
		return (struct screen){ 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct screen){ width > 0 && width < UINT16_MAX ? (unsigned)width : size.ws_col,
				size.ws_row };
}
