#include "frame/kernel_stat.h"

#include "util/text.h"

static enum isotop_state parse_key(const char *text, const char *key, uint64_t *value)
{
	if (text_field(text, key, value))
		return ISOTOP_STATE_KNOWN;
	return text_find_key(text, key) ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_UNSUPPORTED;
}

/* For a value that is 0 only where an emulated kernel does not keep it. */
static enum isotop_state parse_nonzero_key(const char *text, const char *key, uint64_t *value)
{
	enum isotop_state state = parse_key(text, key, value);

	return state == ISOTOP_STATE_KNOWN && !*value ? ISOTOP_STATE_UNSUPPORTED : state;
}

int kernel_stat_parse(const char *text, struct kernel_stat *kernel)
{
	kernel->cpus.item_size = sizeof(struct cpu_ticks);
	kernel->cpus.count = 0;
	for (const char *line = text; line; line = text_next_line(line)) {
		const char *cursor = line;
		uint64_t number;
		size_t count = 0;

		if (!text_skip(&cursor, "cpu") || *cursor == ' ' ||
		    !text_unsigned(&cursor, &number))
			continue;

		struct cpu_ticks *cpu = vector_push(&kernel->cpus);

		if (!cpu)
			return -ENOMEM;
		while (count < CPU_TIME_COUNT && text_unsigned(&cursor, &cpu->ticks[count]))
			count++;
		cpu->cpu = (uint32_t)number;
		cpu->valid = count > CPU_IDLE;
	}
	if (!text_field(text, "processes", &kernel->forks))
		kernel->forks = 0;
	kernel->boot_time_state = parse_nonzero_key(text, "btime", &kernel->boot_time_unix);
	/* The reader itself is running. */
	kernel->tasks_state = parse_nonzero_key(text, "procs_running", &kernel->tasks_running);
	if (kernel->tasks_state == ISOTOP_STATE_KNOWN)
		kernel->tasks_state = parse_key(text, "procs_blocked", &kernel->tasks_blocked);
	return 0;
}

int kernel_stat_read(struct kernel_stat *kernel, const struct procfs *procfs)
{
	if (!kernel->files)
		kernel->files = machine_files_new(procfs);

	int error = kernel->files ? machine_files_follow_mounts(kernel->files) : -ENOMEM;

	if (!error)
		error = machine_files_read_proc(kernel->files, "stat", &kernel->text);
	if (error_is_exhaustion(error))
		return error;
	if (kernel_stat_parse(error ? "" : kernel->text.text, kernel) < 0)
		return -ENOMEM;
	if (error) {
		kernel->boot_time_state = error_state(error);
		kernel->tasks_state = error_state(error);
	}
	return 0;
}

void kernel_stat_free(struct kernel_stat *kernel)
{
	vector_free(&kernel->cpus);
	buffer_free(&kernel->text);
	machine_files_free(kernel->files);
	kernel->files = NULL;
}
