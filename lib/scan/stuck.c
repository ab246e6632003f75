#include "scan/stuck.h"

#include "os/task.h"
#include "scan/scan_internal.h"
#include "util/map.h"

#define PROCESS_KEY (UINT64_C(1) << 63)
#define MOST_NAMED 4

bool key_is_process(uint64_t key)
{
	return key & PROCESS_KEY;
}

uint64_t scan_key_held_for(const struct isotop_scan *scan, int64_t duration_ns)
{
	uint64_t key = atomic_load(&scan->announced.key);

	return key && isotop_now_ns() - atomic_load(&scan->announced.since_ns) >= duration_ns ?
		       key :
		       0;
}

void scan_show_progress(struct isotop_scan *scan)
{
	atomic_store(&scan->announced.since_ns, isotop_now_ns());
}

void scan_describe_key(const struct isotop_scan *scan, uint64_t key, struct buffer *out)
{
	if (key_is_process(key))
		buffer_format(out, "pid %d", (int)(key & INT32_MAX));
	else
		buffer_add(out, atomic_load(&scan->announced.name));
}

static bool enter(struct isotop_scan *scan, uint64_t key)
{
	for (size_t i = 0; i < scan->announced.stuck_count; i++) {
		if (scan->announced.stuck_keys[i] != key)
			continue;

		CLEANUP(buffer_free) struct buffer what = { 0 };

		scan_describe_key(scan, key, &what);
		isotop_scan_explain(scan, "%s is skipped: an earlier read of it is stuck",
				    buffer_text(&what));
		isotop_scan_leave(scan);
		return false;
	}
	scan_show_progress(scan);
	atomic_store(&scan->announced.key, key);
	return true;
}

/* Our own stuck workers sleep uninterruptibly too, and hold no lock of ours. */
static bool may_be_jammed(const struct isotop_scan *scan, int32_t pid)
{
	return task_any_uninterruptible(scan_procfs(scan), pid) &&
	       !task_is_own(scan_procfs(scan), pid);
}

bool isotop_scan_enter(struct isotop_scan *scan, size_t process)
{
	const struct isotop_identity *identity = isotop_scan_process(scan, process);

	if (!identity ||
	    !enter(scan, PROCESS_KEY | identity->start_ticks << 31 | (uint32_t)identity->pid))
		return false;
	if (!scan->announced.wary || !may_be_jammed(scan, identity->pid))
		return true;
	if (scan->announced.passed_over++ < MOST_NAMED)
		isotop_scan_explain(
			scan,
			"pid %d is skipped: a read is stuck, and a thread of it is in state D",
			identity->pid);
	else
		isotop_scan_explain(scan, "so are more processes");
	isotop_scan_leave(scan);
	return false;
}

bool scan_enter_shared(struct isotop_scan *scan, const char *what)
{
	atomic_store(&scan->announced.name, what);
	return enter(scan, (hash_bytes(what, strlen(what)) | 1) & ~PROCESS_KEY);
}

void isotop_scan_leave(struct isotop_scan *scan)
{
	atomic_store(&scan->announced.key, 0);
}
