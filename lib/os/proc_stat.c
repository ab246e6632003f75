#include "os/proc_stat.h"

#include <stdio.h>

#include "util/text.h"

#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

/* Numbered as in proc(5). */
enum field {
	PPID = 4,
	PROCESS_GROUP,
	SESSION,
	TERMINAL,
	FOREGROUND_GROUP,
	FLAGS,
	MINOR_FAULTS,
	CHILDREN_MINOR_FAULTS,
	MAJOR_FAULTS,
	CHILDREN_MAJOR_FAULTS,
	USER_TICKS,
	SYSTEM_TICKS,
	CHILDREN_USER_TICKS,
	CHILDREN_SYSTEM_TICKS,
	PRIORITY,
	NICE,
	THREAD_COUNT,
	START_TICKS = 22,
	VIRTUAL_BYTES,
	RSS_PAGES,
	STACK_ADDRESS = 28,
	LAST_CPU = 39,
	POLICY = 41,
	IO_WAIT_TICKS,
};

/* Fields are signed or unsigned, and up to 64 bits wide either way. */
static bool parse_field(const char **cursor, uint64_t *out)
{
	int64_t negative;

	if (!text_unsigned(cursor, out)) {
		if (!text_signed(cursor, &negative))
			return false;
		*out = (uint64_t)negative;
	}
	return **cursor == ' ' || **cursor == '\n' || **cursor == '\0';
}

bool proc_stat_parse(const char *text, struct proc_stat *stat)
{
	/* The name can hold anything, but nothing after it has a parenthesis. */
	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');
	uint64_t fields[IO_WAIT_TICKS + 1] = { 0 };
	size_t next = PPID;

	if (!open || !close || close < open || close[1] != ' ' || (unsigned char)close[2] <= ' ')
		return false;
	for (const char *cursor = close + 3;
	     next <= IO_WAIT_TICKS && parse_field(&cursor, &fields[next]);)
		next++;
	if (next <= RSS_PAGES)
		return false;

	*stat = (struct proc_stat){
		.start_ticks = fields[START_TICKS],
		.user_ticks = fields[USER_TICKS],
		.system_ticks = fields[SYSTEM_TICKS],
		.children_user_ticks = fields[CHILDREN_USER_TICKS],
		.children_system_ticks = fields[CHILDREN_SYSTEM_TICKS],
		.minor_faults = fields[MINOR_FAULTS],
		.major_faults = fields[MAJOR_FAULTS],
		.children_minor_faults = fields[CHILDREN_MINOR_FAULTS],
		.children_major_faults = fields[CHILDREN_MAJOR_FAULTS],
		.virtual_bytes = fields[VIRTUAL_BYTES],
		.rss_pages = fields[RSS_PAGES],
		.stack_address = fields[STACK_ADDRESS],
		.io_wait_ticks = fields[IO_WAIT_TICKS],
		.ppid = (int32_t)fields[PPID],
		.process_group = (int32_t)fields[PROCESS_GROUP],
		.session = (int32_t)fields[SESSION],
		.terminal = (uint32_t)fields[TERMINAL],
		.foreground_group = (int32_t)fields[FOREGROUND_GROUP],
		.priority = (int32_t)fields[PRIORITY],
		.nice = (int32_t)fields[NICE],
		.thread_count = (uint32_t)fields[THREAD_COUNT],
		.last_cpu = next > POLICY ? (int32_t)fields[LAST_CPU] : -1,
		.policy = (uint32_t)fields[POLICY],
		.state = close[2],
		.kernel_thread = (fields[FLAGS] & PF_KTHREAD) != 0,
		.has_execed = !(fields[FLAGS] & PF_FORKNOEXEC),
	};
	memcpy(stat->name, open + 1, LEAST((size_t)(close - open - 1), sizeof(stat->name) - 1));
	return true;
}

const char *policy_name(uint32_t policy, char room[POLICY_NAME_SIZE])
{
	static const char *const names[] = { "other", "fifo", "rr",	  "batch",
					     "iso",   "idle", "deadline", "ext" };

	if (policy < COUNT_OF(names))
		return names[policy];
	snprintf(room, POLICY_NAME_SIZE, "%u", policy);
	return room;
}

struct proc_statm proc_statm_parse(const char *text)
{
	struct proc_statm statm = { .state = ISOTOP_STATE_KNOWN };
	uint64_t unused;

	if (!text_unsigned(&text, &statm.virtual_pages) ||
	    !text_unsigned(&text, &statm.resident_pages) ||
	    !text_unsigned(&text, &statm.shared_pages) ||
	    !text_unsigned(&text, &statm.text_pages) || !text_unsigned(&text, &unused) ||
	    !text_unsigned(&text, &statm.data_pages) || statm.shared_pages > statm.resident_pages)
		return (struct proc_statm){ .state = ISOTOP_STATE_UNREADABLE };
	/* An emulated kernel may give only the first two. A real process has code or a stack. */
	if (statm.virtual_pages && !statm.text_pages && !statm.data_pages)
		statm.state = ISOTOP_STATE_UNSUPPORTED;
	return statm;
}

static uint64_t pages_of(const char *status, const char *key, uint64_t page_bytes)
{
	uint64_t bytes;

	return text_field(status, key, &bytes) ? bytes / page_bytes : 0;
}

struct proc_statm proc_status_sizes(const char *status, uint64_t page_bytes)
{
	const char *first = strstr(status, "\nVm");
	const char *sizes = first ? first + 1 : "";

	return (struct proc_statm){
		.virtual_pages = pages_of(sizes, "VmSize", page_bytes),
		.resident_pages = pages_of(sizes, "VmRSS", page_bytes),
		.text_pages = pages_of(sizes, "VmExe", page_bytes),
		.data_pages = pages_of(sizes, "VmData", page_bytes) +
			      pages_of(sizes, "VmStk", page_bytes),
		.state = ISOTOP_STATE_OFF,
	};
}

bool proc_status_is(const char *status, const char *letter)
{
	const char *state = text_find_key(status, "State");

	return state && text_skip(&state, letter);
}

bool proc_status_uid(const char *status, uint32_t *uid)
{
	const char *uids = text_find_key(status, "Uid");
	uint64_t number;

	if (!uids || !text_word(&uids, NULL) || !text_unsigned(&uids, &number))
		return false;
	*uid = (uint32_t)number;
	return true;
}
