/*
 * The recorder only ever appends, and only to a segment that it has made itself. So whatever ends
 * it, all but the snapshot that was being written is whole, and the next recorder has nothing to
 * repair.
 */
#include <isotop/recorder.h>

#include <isotop/demo.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "os/file.h"
#include "os/fork_guard.h"
#include "record/encoder.h"
#include "record/folder.h"
#include "record/keep.h"
#include "record/segment.h"

/* The most snapshots that damage can cost, and that are decoded to reach one. */
#define SEGMENT_SNAPSHOTS 300
/* A segment also ends once its later snapshots have brought this much new text. */
#define SEGMENT_NEW_TEXT_BYTES (16 << 20)
#define SYNC_INTERVAL_NS (10 * NS_PER_SECOND)
#define CLOCK_STEP_SECONDS 1.0
/* A pause is longer than this, and more than three times as long as the interval before it. */
#define SHORTEST_PAUSE_SECONDS 5.0

/* The segment that is being written. */
struct current {
	int fd; /* -1 if there is none. */
	uint32_t snapshots;
	uint32_t description_hash;
	int64_t bytes;
	int64_t full_bytes; /* After its first snapshot. */
	size_t full_text_bytes;
	double first_unix;
};

struct isotop_recorder {
	struct fork_guard guard;
	struct buffer error;
	struct buffer path;
	struct keep keep;
	int folder;
	int lock;
	struct utsname machine;
	struct buffer boot_id;

	uint64_t number; /* Of the newest segment. */
	struct current current;
	int64_t synced_ns;
	bool follows; /* The last snapshot that was offered was written. */
	struct snapshot_head last;
	double last_interval_seconds;

	struct description description;
	struct encoder encoder;
	struct compression compression;
	struct buffer described; /* The description of the snapshot that is being added. */
	struct buffer content;
	struct buffer pending; /* What the next write appends. */
};

int isotop_recorder_new(struct isotop_recorder **out)
{
	struct isotop_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder || fork_guard_init(&recorder->guard) < 0) {
		free(recorder);
		return -ENOMEM;
	}
	recorder->keep = (struct keep){ INFINITY, INFINITY };
	recorder->folder = recorder->lock = recorder->current.fd = -1;
	*out = recorder;
	return 0;
}

const char *isotop_recorder_error(const struct isotop_recorder *recorder)
{
	return buffer_text(&recorder->error);
}

int isotop_recorder_set(struct isotop_recorder *recorder, const char *key, const char *value)
{
	buffer_clear(&recorder->error);
	if (strcmp(key, "keep") != 0) {
		buffer_format(&recorder->error, "unknown key '%s'; the only key is keep", key);
		return -ENOENT;
	}
	if (keep_parse(value, &recorder->keep))
		return 0;
	buffer_format(
		&recorder->error,
		"'%s' is not a time like 7d, 12h or 30m, a size like 2G or 500M, or one of each",
		value);
	return -EINVAL;
}

/* Put an error into words, and return it. */
static int explain(struct isotop_recorder *recorder, int error)
{
	const char *cause = error_text(error);

	if (error == -EBUSY)
		cause = "another recorder is at work there";
	else if (error == -E2BIG)
		cause = "the snapshot is past the limits of the format";
	else if (error == -ECHILD)
		cause = "the recorder belongs to the process that this one was forked from";
	else if (error == -EBADF)
		cause = "the recorder is not open";
	else if (!HAVE_LIBZSTD && error == -ENOTSUP)
		cause = NO_LIBZSTD;
	buffer_clear(&recorder->error);
	if (error)
		buffer_format(&recorder->error, "cannot record in '%s': %s",
			      buffer_text(&recorder->path), cause);
	return error;
}

static void release_folder(struct isotop_recorder *recorder)
{
	close_fd(&recorder->current.fd);
	close_fd(&recorder->lock);
	close_fd(&recorder->folder);
	recorder->folder = recorder->lock = recorder->current.fd = -1;
}

static int take_folder(struct isotop_recorder *recorder, const char *path)
{
	if (!HAVE_LIBZSTD)
		return -ENOTSUP;
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return last_error();
	recorder->folder = file_open_directory(AT_FDCWD, path);
	if (recorder->folder < 0)
		return recorder->folder;
	recorder->lock = folder_lock(recorder->folder);
	if (recorder->lock < 0)
		return recorder->lock;
	/* A folder that others use keeps its mode. The files are private in any case. */
	if (folder_is_ours_alone(recorder->folder))
		fchmod(recorder->folder, 0700);
	recorder->number = 0;

	int error = folder_before(recorder->folder, UINT64_MAX, &recorder->number);

	return error == -ENODATA ? 0 : error;
}

int isotop_recorder_open(struct isotop_recorder *recorder, const char *path)
{
	if (fork_guard_tripped(&recorder->guard))
		return explain(recorder, -ECHILD);
	if (recorder->folder >= 0)
		return explain(recorder, -EALREADY);
	buffer_clear(&recorder->path);
	buffer_add(&recorder->path, path);

	int error = take_folder(recorder, path);

	if (error) {
		release_folder(recorder);
		return explain(recorder, error);
	}
	uname(&recorder->machine);
	if (file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &recorder->boot_id) < 0)
		buffer_clear(&recorder->boot_id);
	else
		recorder->boot_id.text[strcspn(recorder->boot_id.text, "\n")] = '\0';
	recorder->follows = false;
	recorder->synced_ns = isotop_now_ns();
	return 0;
}

/* After a failure the file is as it was before. */
static int append_pending(struct isotop_recorder *recorder)
{
	struct current *current = &recorder->current;
	const struct buffer *pending = &recorder->pending;

	for (size_t done = 0; done < pending->length;) {
		ssize_t written = pwrite(current->fd, pending->text + done, pending->length - done,
					 current->bytes + (int64_t)done);

		if (written < 0 && errno != EINTR) {
			int error = last_error();

			/* If this fails too, readers find the segment cut there. */
			(void)!ftruncate(current->fd, current->bytes);
			return error;
		}
		done += written > 0 ? (size_t)written : 0;
	}
	current->bytes += (int64_t)pending->length;
	return 0;
}

static int sync_segment(struct isotop_recorder *recorder)
{
	recorder->synced_ns = isotop_now_ns();
	if (fdatasync(recorder->current.fd) < 0)
		return last_error();
	/* Some filesystems cannot sync a folder. */
	return fsync(recorder->folder) < 0 && errno != EINVAL ? last_error() : 0;
}

static int end_segment(struct isotop_recorder *recorder)
{
	struct current *current = &recorder->current;
	const struct mark end = { .kind = MARK_END,
				  .index = current->snapshots,
				  .time_unix = recorder->last.time_unix,
				  .description_hash = current->description_hash };
	int error = 0;

	if (current->fd < 0)
		return 0;
	if (current->snapshots) {
		/* The end mark only saves readers a walk, so a disk that is full can do without. */
		buffer_clear(&recorder->pending);
		if (segment_put(&recorder->pending, NULL, end, NULL) < 0 ||
		    append_pending(recorder) < 0)
			recorder->follows = false;
		error = sync_segment(recorder);
	} else if (unlinkat(recorder->folder, segment_name(recorder->number).text, 0) == 0) {
		recorder->number--;
	}
	close(current->fd);
	current->fd = -1;
	return error;
}

/* The description is written together with the first snapshot. */
static int begin_segment(struct isotop_recorder *recorder, enum segment_start start,
			 double time_unix)
{
	const struct buffer *described = &recorder->described;
	const struct mark head = { .kind = MARK_DESCRIPTION,
				   .start = (uint8_t)start,
				   .time_unix = time_unix,
				   .description_hash =
					   format_hash(described->text, described->length) };
	int error = recorder->number < LAST_SEGMENT_NUMBER ? 0 : -EOVERFLOW;

	if (!error)
		error = description_parse(&recorder->description, described);
	if (!error)
		error = encoder_begin(&recorder->encoder, &recorder->description);
	if (!error)
		error = segment_put(&recorder->pending, &recorder->compression, head, described);
	if (error)
		return error;

	int fd = openat(recorder->folder, segment_name(recorder->number + 1).text,
			O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	error = fd < 0 ? last_error() : 0;
	if (!error || error == -EEXIST)
		recorder->number++;
	recorder->current = (struct current){ .fd = fd,
					      .description_hash = head.description_hash,
					      .first_unix = time_unix };
	return error;
}

static enum segment_start start_before(const struct isotop_recorder *recorder,
				       const struct snapshot_head *head)
{
	double interval = head->time_unix - recorder->last.time_unix;

	if (!recorder->follows)
		return START_RECORDER;
	if (interval < 0 ||
	    fabs(interval - seconds_from_ns(head->time_ns - recorder->last.time_ns)) >
		    CLOCK_STEP_SECONDS)
		return START_CLOCK_STEP;
	if (interval > SHORTEST_PAUSE_SECONDS && interval > 3 * recorder->last_interval_seconds)
		return START_PAUSE;
	return START_CONTINUES;
}

static bool segment_has_room(const struct isotop_recorder *recorder, double time_unix)
{
	const struct current *current = &recorder->current;
	size_t new_text_bytes = recorder->encoder.history.texts.length - current->full_text_bytes;
	struct stat status;

	/* A segment that someone has deleted would swallow what follows. */
	return current->fd >= 0 && current->snapshots < SEGMENT_SNAPSHOTS &&
	       new_text_bytes < SEGMENT_NEW_TEXT_BYTES &&
	       time_unix - current->first_unix < recorder->keep.seconds / KEEP_SHARE &&
	       (double)(current->bytes - current->full_bytes) < recorder->keep.bytes / KEEP_SHARE &&
	       fstat(current->fd, &status) == 0 && status.st_nlink > 0;
}

static int write_snapshot(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot)
{
	struct current *current = &recorder->current;
	const struct mark mark = { .kind = MARK_SNAPSHOT,
				   .index = current->snapshots,
				   .time_unix = isotop_snapshot_time_unix(snapshot),
				   .description_hash = current->description_hash };

	description_bind(&recorder->description, isotop_snapshot_schema(snapshot));

	int error = encoder_add(&recorder->encoder, &recorder->description, snapshot,
				&recorder->content);

	if (!error)
		error = segment_put(&recorder->pending, &recorder->compression, mark,
				    &recorder->content);
	if (!error)
		error = append_pending(recorder);
	if (error)
		return error;
	if (current->snapshots++ == 0) {
		current->full_bytes = current->bytes;
		current->full_text_bytes = recorder->encoder.history.texts.length;
	}
	return 0;
}

static int add(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot)
{
	const struct snapshot_head *head = snapshot_head(snapshot);
	bool demo = isotop_snapshot_is_demo(snapshot);
	int error = description_write(snapshot, demo ? "demo" : recorder->machine.nodename,
				      demo ? "" : buffer_text(&recorder->boot_id),
				      &recorder->described);

	if (!error && (start_before(recorder, head) != START_CONTINUES ||
		       !segment_has_room(recorder, head->time_unix) ||
		       !description_equals(&recorder->description, &recorder->described)))
		error = end_segment(recorder);
	buffer_clear(&recorder->pending);
	if (!error && recorder->current.fd < 0)
		error = begin_segment(recorder, start_before(recorder, head), head->time_unix);
	if (!error)
		error = write_snapshot(recorder, snapshot);
	if (error) {
		end_segment(recorder);
		recorder->follows = false;
		return error;
	}
	recorder->last_interval_seconds = start_before(recorder, head) == START_CONTINUES ?
						  head->time_unix - recorder->last.time_unix :
						  INFINITY;
	recorder->last = *head;
	recorder->follows = true;
	return 0;
}

int isotop_recorder_add(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot)
{
	if (fork_guard_tripped(&recorder->guard))
		return explain(recorder, -ECHILD);
	if (recorder->folder < 0)
		return explain(recorder, -EBADF);

	double time_unix = isotop_snapshot_time_unix(snapshot);
	int error = add(recorder, snapshot);

	/* Also when the disk is full, or a recorder that is restarted could never make room. */
	if (error == -ENOSPC || error == -EDQUOT)
		keep_prune(&recorder->keep, recorder->folder, recorder->number, time_unix);
	if (!error && recorder->current.snapshots == 1)
		error = keep_prune(&recorder->keep, recorder->folder, recorder->number, time_unix);
	if (!error && isotop_now_ns() - recorder->synced_ns >= SYNC_INTERVAL_NS)
		error = sync_segment(recorder);
	return explain(recorder, error);
}

int isotop_recorder_close(struct isotop_recorder *recorder)
{
	bool inherited = fork_guard_tripped(&recorder->guard);
	int error = inherited ? -ECHILD : end_segment(recorder);

	/* A forked child shares the lock, and would hold it for as long as it lives. */
	if (!inherited && recorder->lock >= 0)
		fcntl(recorder->lock, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	release_folder(recorder);
	return explain(recorder, error);
}

void isotop_recorder_free(struct isotop_recorder *recorder)
{
	if (!recorder)
		return;
	isotop_recorder_close(recorder);
	fork_guard_free(&recorder->guard);
	description_free(&recorder->description);
	encoder_free(&recorder->encoder);
	compression_free(&recorder->compression);
	buffer_free(&recorder->error);
	buffer_free(&recorder->path);
	buffer_free(&recorder->boot_id);
	buffer_free(&recorder->described);
	buffer_free(&recorder->content);
	buffer_free(&recorder->pending);
	free(recorder);
}
