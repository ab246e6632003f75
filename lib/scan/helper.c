#include "scan/helper.h"

#include <sched.h>

#include "os/thread.h"
#include "scan/driver_internal.h"

/* With fewer, the scan takes only milliseconds. */
#define PROCESSES_WORTH_HELP 256

bool helper_claim(struct helper *helper, size_t process)
{
	return !helper->claimed || !atomic_exchange(&helper->claimed[process], true);
}

static void help(void *argument)
{
	struct helper *helper = argument;
	struct isotop_scan *scan = helper->visit.scan;

	for (size_t i = isotop_scan_process_count(scan); !helper->error && i-- > 0;) {
		if (helper->left <= 0 || !(helper->changes[i] & CHANGE_NEW) ||
		    !helper_claim(helper, i))
			continue;

		int64_t spent = driver_take(&helper->visit, i, CHANGE_NEW, helper->left);

		helper->left -= spent;
		helper->error = (int)LEAST(spent, 0);
	}
	scan->lead->helper_cpu_ns = clock_thread_cpu_ns();
}

static bool would_pay(const struct helper *helper, const struct isotop_scan *lead)
{
	size_t unread = 0;
	cpu_set_t cpus;

	for (size_t i = 0; i < isotop_scan_process_count(lead); i++)
		unread += (helper->changes[i] & CHANGE_NEW) != 0;
	/* Where reads have stuck, one more thread could stick too. */
	if (unread < PROCESSES_WORTH_HELP || lead->announced.stuck_count || lead->announced.wary)
		return false;
	return sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) > 1;
}

bool helper_start(struct helper *helper, struct isotop_scan *lead)
{
	if (!would_pay(helper, lead) || !(helper->visit.scan = scan_add_helper(lead)))
		return false;
	helper->claimed = calloc(isotop_scan_process_count(lead), sizeof(*helper->claimed));
	return helper->claimed && thread_start("isotop-helper", help, helper, &helper->thread) == 0;
}

int helper_finish(struct helper *helper, int error)
{
	struct isotop_scan *scan = helper->visit.scan;

	if (!helper->thread)
		return error;
	for (size_t i = 0; error && i < isotop_scan_process_count(scan); i++)
		helper_claim(helper, i);
	thread_finish(helper->thread, NO_DEADLINE);
	helper->thread = NULL;
	if (scan->reason.length)
		isotop_scan_explain(scan->lead, "%s", buffer_text(&scan->reason));
	return error ? error : scan->arena.failed ? -ENOMEM : helper->error;
}
