#include "scan/helper.h"

#include <sched.h>

#include "os/thread.h"
#include "scan/driver_internal.h"

/* With fewer, the scan takes only milliseconds. */
#define PROCESSES_WORTH_HELP 256

static void claim_all(struct helper *helper)
{
	for (size_t i = 0; i < isotop_scan_process_count(helper->visit.scan); i++)
		atomic_store(&helper->claimed[i], true);
}

int helper_share_turn(struct helper *helper, struct visit *visit, size_t process)
{
	int64_t spent = 0;

	visit->most_items = 0;
	if (visit_draw(visit) && !atomic_exchange(&helper->claimed[process], true))
		spent = driver_take(visit, process, helper->changes[process], visit->most_items);
	if (spent < 0)
		return (int)spent;
	helper->left += visit->most_items - spent;
	return 0;
}

static void help(void *argument)
{
	struct helper *helper = argument;
	struct isotop_scan *scan = helper->visit.scan;

	for (size_t i = isotop_scan_process_count(scan); !helper->error && i-- > 0;) {
		if (helper->changes[i])
			helper->error = helper_share_turn(helper, &helper->visit, i);
	}
	if (helper->error)
		claim_all(helper);
	scan->lead->helper_cpu_ns = clock_thread_cpu_ns();
}

static bool would_pay(const struct helper *helper, const struct isotop_scan *scan)
{
	int64_t due = 0;
	cpu_set_t cpus;

	/* Where reads have stuck or a scan has failed, one more thread could make that worse. */
	if (scan->inputs[source_slot(scan->source->bit)] || scan->announced.stuck_count ||
	    scan->announced.wary)
		return false;
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++)
		due += helper->changes[i] != 0;
	return LEAST(due, atomic_load(&helper->left)) >= PROCESSES_WORTH_HELP &&
	       (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) > 1);
}

bool helper_start(struct helper *helper, struct visit *lead)
{
	if (!would_pay(helper, lead->scan) || !(helper->visit.scan = scan_add_helper(lead->scan)))
		return false;
	helper->visit.by_helper = true;
	helper->visit.limited_by = lead->limited_by;
	helper->visit.shared_budget = &helper->left;
	helper->claimed = calloc(isotop_scan_process_count(lead->scan), sizeof(*helper->claimed));
	if (!helper->claimed || thread_start("isotop-helper", help, helper, &helper->thread) < 0)
		return false;
	lead->shared_budget = &helper->left;
	return true;
}

int helper_finish(struct helper *helper, int error)
{
	struct isotop_scan *scan = helper->visit.scan;

	if (error)
		claim_all(helper);
	thread_finish(helper->thread, NO_DEADLINE);
	if (scan->reason.length)
		isotop_scan_explain(scan->lead, "%s", buffer_text(&scan->reason));
	return error ? error : helper->error;
}
