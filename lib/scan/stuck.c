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
	for (; scan; scan = atomic_load(&scan->helper)) {
		uint64_t key = atomic_load(&scan->announced.key);

		if (key && isotop_now_ns() - atomic_load(&scan->announced.since_ns) >= duration_ns)
			return key;
	}
	return 0;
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

static bool is_stuck(struct isotop_scan *scan, uint64_t key)
{
	for (size_t i = 0; i < scan->announced.stuck_count; i++) {
		if (scan->announced.stuck_keys[i] != key)
			continue;

		CLEANUP(buffer_free) struct buffer what = { 0 };

		scan_describe_key(scan, key, &what);
		isotop_scan_explain(scan, "%s is skipped: an earlier read of it is stuck",
				    buffer_text(&what));
		return true;
	}
	return false;
}

static void announce(struct isotop_scan *scan, uint64_t key)
{
	scan_show_progress(scan);
	atomic_store(&scan->announced.key, key);
}

/* Our own stuck workers are in state D too, but hold no lock of our process. */
static bool is_passed_over(struct isotop_scan *scan, int32_t pid)
{
	if (!scan->announced.wary || !task_any_uninterruptible(scan_procfs(scan), pid) ||
	    procfs_own_pid(scan_procfs(scan)) == pid)
		return false;
	if (scan->announced.passed_over++ < MOST_NAMED)
		isotop_scan_explain(
			scan,
			"pid %d is skipped: a read is stuck, and a thread of it is in state D",
			pid);
	else
		isotop_scan_explain(scan, "so are more processes");
	return true;
}

bool isotop_scan_enter(struct isotop_scan *scan, size_t process)
{
	const struct isotop_identity *identity = isotop_scan_process(scan, process);
	uint64_t key =
		identity ? PROCESS_KEY | identity->start_ticks << 31 | (uint32_t)identity->pid : 0;

	/* The look at its threads can be long without being stuck, so it is not announced. */
	isotop_scan_leave(scan);
	if (!identity || is_stuck(scan, key) || is_passed_over(scan, identity->pid))
		return false;
	announce(scan, key);
	return true;
}

bool scan_enter_shared(struct isotop_scan *scan, const char *what)
{
	uint64_t key = (hash_bytes(what, strlen(what)) | 1) & ~PROCESS_KEY;

	isotop_scan_leave(scan);
	atomic_store(&scan->announced.name, what);
	if (is_stuck(scan, key))
		return false;
	announce(scan, key);
	return true;
}

void isotop_scan_leave(struct isotop_scan *scan)
{
	atomic_store(&scan->announced.key, 0);
}
