#include "frame/kernel_stat.h"

#include "util/text.h"

static enum isotop_state known_if(bool parsed)
{
	return parsed ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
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
	kernel->boot_time_state = known_if(text_field(text, "btime", &kernel->boot_time_unix));
	kernel->tasks_state = known_if(text_field(text, "procs_running", &kernel->tasks_running) &&
				       text_field(text, "procs_blocked", &kernel->tasks_blocked));
	return 0;
}

int kernel_stat_read(struct kernel_stat *kernel, const struct procfs *procfs)
{
	int error = file_read(procfs->fd, "stat", &kernel->text);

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
}
