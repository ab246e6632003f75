#include "os/exec_guard.h"

static bool has_only_a_stack(const struct proc_statm *statm)
{
	return statm->data_pages && statm->data_pages == statm->virtual_pages && !statm->text_pages;
}

static int examine_status(struct exec_guard *guard, struct examined *out)
{
	int error = procfs_read(guard->procfs, out->pid, "status", &guard->text);

	if (!error) {
		out->suspect = proc_status_is(guard->text.text, "D");
		out->has_uid = proc_status_uid(guard->text.text, &out->uid);
	}
	return error;
}

int exec_guard_examine(struct exec_guard *guard, int32_t pid, bool check_state,
		       struct examined *out)
{
	const struct procfs *procfs = guard->procfs;
	bool by_status = procfs->real && check_state && guard->skips_sizes;

	*out = (struct examined){ .pid = pid };

	int error = by_status ? examine_status(guard, out) :
				procfs_read(procfs, pid, "statm", &guard->text);

	if (error)
		out->statm.state = error_state(error);
	else if (by_status)
		out->statm = proc_status_sizes(guard->text.text, procfs->page_bytes);
	else
		out->statm = proc_statm_parse(guard->text.text);
	/* A process with no memory is a kernel thread or has ended, and will call no exec. */
	if (!procfs->real || !out->statm.virtual_pages)
		out->suspect = false;
	else if (has_only_a_stack(&out->statm))
		out->suspect = true;
	else if (check_state && !by_status)
		error = examine_status(guard, out);
	return error_is_exhaustion(error) ? error : 0;
}

static int read_file(struct exec_guard *guard, const struct examined *process, const char *name,
		     uint64_t key)
{
	if (!process->suspect)
		return procfs_read(guard->procfs, process->pid, name, &guard->text);
	return timed_read(&guard->reads, key, guard->procfs->fd, proc_path(process->pid, name).text,
			  &guard->text);
}

/* The two have different keys, as on some kernels only `io` waits. */
int exec_guard_read_stat(struct exec_guard *guard, const struct examined *process)
{
	return read_file(guard, process, "stat", 2 * (uint64_t)process->pid);
}

int exec_guard_read_io(struct exec_guard *guard, const struct examined *process)
{
	/* Where `stat` waits, so does `io`, which is then not worth a second thread. */
	if (process->suspect && exec_guard_read_stat(guard, process) == -ETIMEDOUT)
		return -ETIMEDOUT;
	return read_file(guard, process, "io", 2 * (uint64_t)process->pid + 1);
}

void exec_guard_free(struct exec_guard *guard)
{
	timed_reads_free(&guard->reads);
	buffer_free(&guard->text);
}
