#include "frame/kernel_stat.h"

#include "util/fields.h"
#include "util/text.h"

static void parse_totals(const char *text, enum isotop_state read, struct kernel_stat *kernel)
{
	const struct field fields[] = {
		{ "intr", &kernel->interrupts, &kernel->interrupts_state },
		{ "ctxt", &kernel->context_switches, &kernel->context_switches_state },
		{ "btime", &kernel->boot_time_unix, &kernel->boot_time_state },
		{ "processes", &kernel->forks, &kernel->forks_state },
		{ "softirq", &kernel->softirqs, &kernel->softirqs_state },
		{ "procs_running", &kernel->tasks_running, &kernel->tasks_state },
		{ "procs_blocked", &kernel->tasks_blocked, &kernel->tasks_state },
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		*fields[i].value = 0;
		*fields[i].state = ISOTOP_STATE_OFF;
	}
	fields_parse(text, read, fields, COUNT_OF(fields));
	/* All but the last are 0 only where an emulated kernel does not keep them. */
	for (size_t i = 0; i + 1 < COUNT_OF(fields); i++) {
		if (*fields[i].state == ISOTOP_STATE_KNOWN && !*fields[i].value)
			*fields[i].state = ISOTOP_STATE_UNSUPPORTED;
	}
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
		while (count < CPU_FIELD_COUNT && text_unsigned(&cursor, &cpu->ticks[count]))
			count++;
		cpu->cpu = (uint32_t)number;
		cpu->valid = count > CPU_IDLE;
		cpu->has_guest = count > CPU_GUEST_NICE;
	}
	parse_totals(text, ISOTOP_STATE_KNOWN, kernel);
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
	if (error)
		parse_totals("", error_state(error), kernel);
	return 0;
}

void kernel_stat_free(struct kernel_stat *kernel)
{
	vector_free(&kernel->cpus);
	buffer_free(&kernel->text);
	machine_files_free(kernel->files);
	kernel->files = NULL;
}
