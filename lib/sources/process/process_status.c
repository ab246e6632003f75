#include "sources/process/process_status.h"

#include "model/state_group.h"
#include "os/task.h"
#include "sources/process/task_files.h"
#include "util/fields.h"
#include "util/text.h"

/* The line's text without the blanks around it. None if it is empty. */
static uint8_t parse_text(const char *status, const char *key, struct arena *strings,
			  const char **text)
{
	const char *start = text_find_key(status, key);
	size_t length;

	if (!start)
		return ISOTOP_STATE_UNSUPPORTED;
	start = text_rest_of_line(start, &length);
	*text = arena_string(strings, start, length);
	return length ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

/* A mask stays text: all 64 bits set is a common value, and would be a number's poison. */
static uint8_t parse_mask(const char *status, const char *key, struct arena *strings,
			  const char **mask)
{
	uint8_t state = parse_text(status, key, strings, mask);

	if (state == ISOTOP_STATE_UNSUPPORTED)
		return state;
	return **mask && !(*mask)[strspn(*mask, "0123456789abcdef")] ? ISOTOP_STATE_KNOWN :
								       ISOTOP_STATE_UNREADABLE;
}

/* The number at that place on a line, counted from 0; or the last number, if it has fewer. */
static uint8_t parse_number(const char *status, const char *key, size_t place, uint64_t most,
			    uint32_t *number)
{
	const char *cursor = text_find_key(status, key);
	uint64_t value = 0;
	size_t count = 0;

	if (!cursor)
		return ISOTOP_STATE_UNSUPPORTED;
	while (count <= place && text_unsigned(&cursor, &value))
		count++;
	*number = (uint32_t)value;
	if (!count || value > most)
		return ISOTOP_STATE_UNREADABLE;
	return count > place || place == SIZE_MAX ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
}

static void parse_footprint(const char *status, struct isotop_process_detail *part)
{
	uint64_t shmem_bytes = 0;
	const struct field fields[] = {
		{ "VmHWM", &part->peak_rss_bytes, &part->peak_rss_state },
		{ "RssFile", &part->shared_rss_bytes, &part->shared_rss_state },
		{ "RssShmem", &shmem_bytes, &part->shared_rss_state },
		{ "VmSwap", &part->swap_bytes, &part->swap_state },
	};

	fields_parse(status, ISOTOP_STATE_KNOWN, fields, COUNT_OF(fields));
	part->shared_rss_bytes += shmem_bytes;
	part->footprint_state = state_of_both(
		part->peak_rss_state, state_of_both(part->shared_rss_state, part->swap_state));
	if (part->footprint_state != ISOTOP_STATE_KNOWN && !task_has_memory(status))
		part->footprint_state = part->peak_rss_state = part->shared_rss_state =
			part->swap_state = ISOTOP_STATE_NONE;
}

static void parse_ids(const char *status, struct arena *strings, struct isotop_process_detail *part)
{
	uint32_t effective_uid;
	uint32_t inner_pid = 0;

	part->ids_state =
		task_keys_state(task_parse_ids(status, "Uid", &part->real_uid, &effective_uid) &&
					task_parse_ids(status, "Gid", &part->real_gid, &part->gid),
				status, KEYS("Uid", "Gid"));
	part->saved_uid_state = parse_number(status, "Uid", 2, UINT32_MAX, &part->saved_uid);
	part->saved_gid_state = parse_number(status, "Gid", 2, UINT32_MAX, &part->saved_gid);
	part->supplementary_groups_state =
		parse_text(status, "Groups", strings, &part->supplementary_groups);
	part->namespace_pid_state = parse_number(status, "NStgid", SIZE_MAX, INT32_MAX, &inner_pid);
	part->namespace_pid = (int32_t)inner_pid;
}

static void parse_confinement(const char *status, struct isotop_process_detail *part)
{
	static const char *const modes[] = { "disabled", "strict", "filter" };
	uint32_t number = 0;

	part->seccomp_state = parse_number(status, "Seccomp", 0, COUNT_OF(modes) - 1, &number);
	part->seccomp = part->seccomp_state == ISOTOP_STATE_KNOWN ? modes[number] : "";
	part->no_new_privileges_state = parse_number(status, "NoNewPrivs", 0, 1, &number);
	part->no_new_privileges = number == 1;
}

#define PARSE_MASK(key, member) \
	part->member##_state = parse_mask(status, key, strings, &part->member)

void process_status_parse(const char *status, struct arena *strings,
			  struct isotop_process_detail *part)
{
	parse_footprint(status, part);
	parse_ids(status, strings, part);
	parse_confinement(status, part);
	part->switches_state =
		task_parse_switches(status, &part->voluntary_switches, &part->involuntary_switches);
	part->allowed_cpus_state =
		parse_text(status, "Cpus_allowed_list", strings, &part->allowed_cpus);
	PARSE_MASK("CapEff", effective_capabilities);
	PARSE_MASK("CapPrm", permitted_capabilities);
	PARSE_MASK("CapInh", inheritable_capabilities);
	PARSE_MASK("CapBnd", bounding_capabilities);
	PARSE_MASK("CapAmb", ambient_capabilities);
	PARSE_MASK("ShdPnd", pending_signals);
	PARSE_MASK("SigPnd", thread_pending_signals);
	PARSE_MASK("SigBlk", blocked_signals);
	PARSE_MASK("SigIgn", ignored_signals);
	PARSE_MASK("SigCgt", caught_signals);
}

void process_autogroup_parse(const char *text, struct isotop_process_detail *part)
{
	uint64_t number = 0;
	int64_t nice = 0;

	if (!*text)
		part->autogroup_state = ISOTOP_STATE_NONE;
	else if (text_skip(&text, "/autogroup-") && text_unsigned(&text, &number) &&
		 text_skip(&text, "nice") && text_signed(&text, &nice) && nice >= -20 && nice < 20)
		part->autogroup_state = ISOTOP_STATE_KNOWN;
	else
		part->autogroup_state = ISOTOP_STATE_UNREADABLE;
	part->autogroup = (uint32_t)number;
	part->autogroup_nice = (int32_t)nice;
}
