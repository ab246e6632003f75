#include "sources/process/task_files.h"

#include "util/text.h"

/* From <linux/ioprio.h>, which older kernels do not export. */
#define IO_PRIORITY_OF_PROCESS 1
#define IO_CLASS_SHIFT 13
#define IO_LEVEL_MASK 7

/* The kernel lists threads by age, which is not the order of their ids once those wrap. */
int task_list_tids(struct directory *tasks, struct vector *tids)
{
	struct directory_entry entry;

	while (directory_next(tasks, &entry)) {
		if (entry.number > 0 && vector_append(tids, &entry.number) < 0)
			return -ENOMEM;
	}
	vector_sort(tids, compare_ids);
	return tasks->error;
}

enum isotop_state task_parse_cpu_wait(const char *schedstat, uint64_t *wait_ns)
{
	uint64_t run_ns;

	return text_unsigned(&schedstat, &run_ns) && text_unsigned(&schedstat, wait_ns) ?
		       ISOTOP_STATE_KNOWN :
		       ISOTOP_STATE_UNREADABLE;
}

enum isotop_state task_keys_state(bool parsed, const char *text, const char *const *keys)
{
	bool lacks_key = false;

	if (parsed)
		return ISOTOP_STATE_KNOWN;
	for (uint64_t number; *keys; keys++) {
		if (!text_find_key(text, *keys))
			lacks_key = true;
		else if (!text_field(text, *keys, &number))
			return ISOTOP_STATE_UNREADABLE;
	}
	return lacks_key ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_UNREADABLE;
}

enum isotop_state task_parse_switches(const char *status, uint64_t *voluntary,
				      uint64_t *involuntary)
{
	return task_keys_state(
		text_field(status, "voluntary_ctxt_switches", voluntary) &&
			text_field(status, "nonvoluntary_ctxt_switches", involuntary),
		status, KEYS("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"));
}

enum isotop_state task_parse_wait_channel(struct buffer *wchan, bool refused)
{
	wchan->length = strcspn(wchan->text, "\n");
	wchan->text[wchan->length] = '\0';
	if (wchan->length && strcmp(wchan->text, "0") != 0)
		return ISOTOP_STATE_KNOWN;
	return refused ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_NONE;
}

struct io_priority task_read_io_priority(const struct procfs *procfs, int32_t tid)
{
	static const char *const classes[] = { "none", "realtime", "best-effort", "idle" };

	if (!procfs->own_namespace)
		return (struct io_priority){ "", 0, ISOTOP_STATE_UNSUPPORTED,
					     ISOTOP_STATE_UNSUPPORTED };

	long value = syscall(SYS_ioprio_get, IO_PRIORITY_OF_PROCESS, tid);
	size_t class = (size_t)value >> IO_CLASS_SHIFT;

	if (value < 0 || class >= COUNT_OF(classes)) {
		enum isotop_state state = error_state(value < 0 ? last_error() : -EBADMSG);

		return (struct io_priority){ "", 0, state, state };
	}
	return (struct io_priority){ classes[class], (int32_t)(value & IO_LEVEL_MASK),
				     ISOTOP_STATE_KNOWN,
				     class == 1 || class == 2 ? ISOTOP_STATE_KNOWN :
								ISOTOP_STATE_NONE };
}

void task_counter_date(struct task_counter *counter, int64_t time_ns)
{
	if (counter->state == ISOTOP_STATE_KNOWN) {
		counter->rate_state =
			rate_update(&counter->rate, counter->value, time_ns, &counter->per_second);
	} else {
		counter->rate = (struct rate){ 0 };
		counter->rate_state = counter->state;
	}
}
