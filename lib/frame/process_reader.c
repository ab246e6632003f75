/* Choosing the frame path, and falling back from it. */
#include <strings.h>

#include "frame/process.h"
#include "os/clock.h"
#include "util/text.h"

/* Room for any reason, so that a fallback can be explained when memory has run out. */
#define REASON_BYTES 200

static int open_iterator(struct process_reader *reader, struct feature_loader *loader,
			 unsigned ahead, bool small_scope)
{
	const char *obstacle = NULL;

	if (!reader->use_clock)
		return -EOPNOTSUPP;
	if (small_scope)
		obstacle = "BPF would visit every process, and the scope has only a few";
	else if (reader->is_restricted)
		obstacle = "BPF would show what the proc root's hidepid hides";
	if (obstacle) {
		buffer_add(&reader->reason, obstacle);
		return -EOPNOTSUPP;
	}
	return tasks_open(&reader->tasks, reader->max_idle_ns, loader, ahead, &reader->reason);
}

static bool can_use_clock(struct process_reader *reader)
{
	uint64_t own_clock_ns;

	if (!reader->procfs->real)
		buffer_add(&reader->reason, "the proc root is not the kernel's");
	else if (!reader->procfs->own_namespace)
		buffer_add(&reader->reason, "the proc root belongs to another pid namespace");
	else if (clock_process_cpu(getpid(), &own_clock_ns) < 0)
		buffer_add(&reader->reason, "the CPU clocks of processes cannot be read");
	else
		return true;
	return false;
}

int process_reader_open(struct process_reader *reader, const struct isotop_options *options,
			const struct procfs *procfs, struct feature_loader *loader, unsigned ahead,
			bool small_scope)
{
	const char *path = options_text(options, "frame_path");
	bool insists = strcmp(path, "bpf") == 0;
	int skipped = skip_parse(options_text(options, "skip"));
	int error = 0;

	*reader = (struct process_reader){
		.procfs = procfs,
		.max_idle_ns = options_number(options, "max_idle_age_ms") * NS_PER_MS,
		.is_restricted = procfs_is_restricted(procfs),
		.skipped = skipped,
		.guard = { procfs, (skipped & SKIP_SIZES) != 0 },
	};
	if (!buffer_reserve(&reader->reason, REASON_BYTES))
		return -ENOMEM;
	reader->use_clock = strcmp(path, "procfs") != 0 && can_use_clock(reader);
	if (insists || strcmp(path, "auto") == 0)
		error = open_iterator(reader, loader, ahead, small_scope && !insists);
	if (reader->reason.failed)
		return -ENOMEM;
	if (!error || !insists)
		return 0;
	options_log(options, ISOTOP_LOG_ERROR, "frame_path: 'bpf' cannot be used: %s",
		    buffer_text(&reader->reason));
	return error;
}

void process_reader_close(struct process_reader *reader)
{
	tasks_close(&reader->tasks);
	buffer_free(&reader->reason);
	buffer_free(&reader->scratch);
	exec_guard_free(&reader->guard);
}

int process_reader_begin(struct process_reader *reader, int64_t began_ns)
{
	int error = process_reader_iterates(reader) ? tasks_read(&reader->tasks) : 0;

	reader->began_ticks = clock_boot_ticks(began_ns);
	if (!error || error_is_exhaustion(error))
		return error;
	/* The host may have dropped its privileges, or taken on a seccomp filter. */
	buffer_format(&reader->reason, "the BPF iterator stopped working: %s",
		      feature_is_barred(reader->tasks.feature) ? feature_barred_reason :
								 error_text(error));
	tasks_close(&reader->tasks);
	return 0;
}

const char *process_reader_path(const struct process_reader *reader)
{
	if (process_reader_iterates(reader))
		return "bpf";
	return reader->use_clock ? "cpuclock" : "procfs";
}
