#include "streams/follower.h"

#include <dirent.h>

#include "os/library.h"
#include "streams/journal_line.h"

#define LIBRARY "libsystemd.so.0"
#define SD_JOURNAL_LOCAL_ONLY 1

/* Also the longest sleep, as a journal on a network file system wakes nobody. */
#define RETRY_NS NS_PER_SECOND
#define ROUND_NS (10 * NS_PER_MS)
#define ROUND_ENTRIES 256

struct sd_journal;

/* As <systemd/sd-journal.h> declares them, after "sd_journal_". */
struct calls {
	int (*open)(struct sd_journal **out, int flags);
	int (*open_directory)(struct sd_journal **out, const char *path, int flags);
	void (*close)(struct sd_journal *journal);
	int (*get_fd)(struct sd_journal *journal);
	int (*process)(struct sd_journal *journal);
	int (*get_usage)(struct sd_journal *journal, uint64_t *bytes);
	int (*set_data_threshold)(struct sd_journal *journal, size_t bytes);
	int (*seek_head)(struct sd_journal *journal);
	int (*seek_tail)(struct sd_journal *journal);
	int (*seek_realtime_usec)(struct sd_journal *journal, uint64_t time_us);
	int (*previous_skip)(struct sd_journal *journal, uint64_t count);
	int (*next)(struct sd_journal *journal);
	int (*get_realtime_usec)(struct sd_journal *journal, uint64_t *time_us);
	int (*get_data)(struct sd_journal *journal, const char *field, const void **data,
			size_t *length);
};

struct follower {
	struct stream *stream;
	struct follower_settings *settings;
	struct calls sd;
	struct sd_journal *journal;
	uint64_t last_us;
	uint64_t resume_us; /* After a try that failed: all that is newer is still owed. */
};

#define FIND(name) library_find(library, "sd_journal_" #name, &sd->name)

static bool find_calls(void *library, struct calls *sd)
{
	return FIND(open) && FIND(open_directory) && FIND(close) && FIND(get_fd) && FIND(process) &&
	       FIND(get_usage) && FIND(set_data_threshold) && FIND(seek_head) && FIND(seek_tail) &&
	       FIND(seek_realtime_usec) && FIND(previous_skip) && FIND(next) &&
	       FIND(get_realtime_usec) && FIND(get_data);
}

/* sd-journal passes over what it may not read in silence. Files are at most one folder down. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool is_refused(int at, const char *path, bool descend)
{
	CLEANUP(directory_close) struct directory folder;
	struct directory_entry entry;

	if (error_is_refusal(directory_open(&folder, at, path)))
		return true;
	while (directory_next(&folder, &entry)) {
		if (strcmp(entry.name, "system.journal") == 0) {
			CLEANUP(close_fd) int fd = file_open(folder.fd, entry.name);

			return error_is_refusal(fd);
		}
		if (descend && entry.type != DT_REG && is_refused(folder.fd, entry.name, false))
			return true;
	}
	return false;
}

static void report(struct follower *follower, int error)
{
	const char *directory = follower->settings->directory;
	const char *place = *directory ? directory : "/run/log/journal or /var/log/journal";
	bool refused = *directory ? is_refused(AT_FDCWD, directory, true) :
				    is_refused(AT_FDCWD, "/run/log/journal", true) ||
					    is_refused(AT_FDCWD, "/var/log/journal", true);

	if (refused)
		stream_report(follower->stream, error ? -EACCES : 0,
			      "no permission to read the system journal, as the group "
			      "systemd-journal has, in %s",
			      place);
	else if (error == -ENOENT)
		stream_report(follower->stream, error, "no journal files in %s", place);
	else if (error)
		stream_report(follower->stream, -EIO, "cannot read the journal (%s) in %s",
			      error_text(error), place);
	else
		stream_report(follower->stream, 0, "%s", "");
}

static int read_field(void *entry, const char *name, const char **value, size_t *length)
{
	struct follower *follower = entry;
	size_t prefix = strlen(name) + 1;
	const void *data;
	int error = follower->sd.get_data(follower->journal, name, &data, length);

	if (error < 0 || *length < prefix)
		return error < 0 ? error : -EBADMSG;
	*value = (const char *)data + prefix;
	*length -= prefix;
	return 0;
}

static void read_entry(struct follower *follower)
{
	uint64_t time_us;

	if (follower->sd.get_realtime_usec(follower->journal, &time_us) < 0) {
		stream_count_loss(follower->stream, 1);
	} else if (time_us > follower->settings->after_us) {
		stream_push(follower->stream, journal_line_parse(read_field, follower, time_us));
		follower->last_us = time_us;
	}
}

/* Returns the descriptor to poll. That is asked for first, so that no change goes unseen. */
static int open_journal(struct follower *follower)
{
	const struct calls *sd = &follower->sd;
	const char *directory = follower->settings->directory;
	uint64_t bytes = 0;
	int error = *directory ? sd->open_directory(&follower->journal, directory, 0) :
				 sd->open(&follower->journal, SD_JOURNAL_LOCAL_ONLY);
	int fd = error < 0 ? error : sd->get_fd(follower->journal);

	if (fd < 0)
		return fd;
	/* A message of any size is then unpacked only a little further than it is kept. */
	sd->set_data_threshold(follower->journal, JOURNAL_MESSAGE_BYTES + 64);
	sd->get_usage(follower->journal, &bytes);
	return bytes ? fd : -ENOENT;
}

static int seek_backlog(struct follower *follower)
{
	const struct calls *sd = &follower->sd;
	uint64_t backlog = follower->settings->backlog;
	int error = sd->seek_tail(follower->journal);
	int found = error < 0 ? error : sd->previous_skip(follower->journal, backlog + 1);
	uint64_t time_us;

	if (found < 0)
		return found;
	if ((uint64_t)found <= backlog)
		return sd->seek_head(follower->journal);
	/* It now stands on the entry before the backlog. */
	if (follower->resume_us && sd->get_realtime_usec(follower->journal, &time_us) >= 0 &&
	    time_us > follower->resume_us)
		return sd->seek_realtime_usec(follower->journal, follower->resume_us + 1);
	return 0;
}

/* Returns 0 when it is time to end. */
static int follow(struct follower *follower)
{
	int fd = open_journal(follower);
	int result = fd < 0 ? fd : seek_backlog(follower);
	uint64_t entries = 0;
	bool caught_up = false;

	while (result >= 0) {
		int64_t began_ns = isotop_now_ns();

		/* This is what opens the new file after a rotation, and lets go of deleted ones. */
		result = follower->sd.process(follower->journal);
		for (int i = 0; result >= 0 && i < ROUND_ENTRIES; i++, entries++) {
			result = follower->sd.next(follower->journal);
			if (result <= 0)
				break;
			read_entry(follower);
		}
		if (!caught_up && (result == 0 || entries > follower->settings->backlog)) {
			caught_up = true;
			/* From here on, a wall clock that is set back must hide nothing. */
			follower->settings->after_us = 0;
			report(follower, 0);
		}
		if (result == 0)
			clock_sleep_until(began_ns + ROUND_NS);
		if (!stream_wait(follower->stream, fd, result ? 0 : began_ns + RETRY_NS))
			return 0;
	}
	return result;
}

void follower_run(struct stream *stream, void *settings)
{
	struct follower follower = { .stream = stream, .settings = settings };
	/* It is never unloaded, as it keeps memory of its own that nothing would free. */
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	follower.last_us = follower.settings->after_us;
	if (!library || !find_calls(library, &follower.sd)) {
		stream_report(stream, -ENOENT, "cannot load " LIBRARY ": %s", dlerror());
	} else {
		uint64_t began_us = (uint64_t)(clock_unix_seconds() * 1e6);
		uint64_t delivered_us = follower.last_us;
		int error;

		do {
			follower.settings->after_us = follower.last_us;
			error = follow(&follower);
			follower.sd.close(follower.journal);
			follower.journal = NULL;
			follower.resume_us =
				follower.last_us == delivered_us ? began_us : follower.last_us;
			if (error)
				report(&follower, error);
		} while (error && stream_wait(stream, -1, isotop_now_ns() + RETRY_NS));
	}
	if (library)
		dlclose(library);
}
