#include "scan/budget.h"

#include "os/clock.h"
#include "scan/scan_internal.h"

struct turn {
	size_t process;
	int64_t waiting_since_ns;
	double cpu_percent;
	bool unfinished; /* Never read, or resuming. */
	bool taken;
};

static int longest_waiting_first(const void *left, const void *right)
{
	const struct turn *a = left;
	const struct turn *b = right;
	int order = COMPARE(a->waiting_since_ns, b->waiting_since_ns);

	return order ? order : COMPARE(a->process, b->process);
}

static int most_urgent_first(const void *left, const void *right)
{
	const struct turn *a = left;
	const struct turn *b = right;
	int order = COMPARE(b->unfinished, a->unfinished);

	if (!order)
		order = COMPARE(b->cpu_percent, a->cpu_percent);
	return order ? order : longest_waiting_first(left, right);
}

static int list_turns(struct isotop_scan *scan, const struct budget *budget, struct vector *turns)
{
	int64_t tick_ns = scan->context->procfs.tick_ns;
	uint64_t now_ticks = clock_boot_ticks(scan->began_ns);

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		if (budget->wants && !budget->wants(scan, i, budget->data))
			continue;

		const struct isotop_identity *identity = isotop_scan_process(scan, i);
		struct entry last = scan_entry(scan, scan->source->bit, i);
		int64_t lived_ns =
			(int64_t)(now_ticks - LEAST(identity->start_ticks, now_ticks)) * tick_ns;
		/* The first scan goes by pid, which is how the kernel can list them all in one go.
		 */
		int64_t born_ns = scan_is_first(scan) ? 0 : scan->began_ns - lived_ns;
		const struct turn turn = {
			.process = i,
			.waiting_since_ns = last.record ? last.visited_ns : born_ns,
			.cpu_percent = identity->cpu_percent > 0 ? identity->cpu_percent : 0,
			.unfinished = !last.record || last.record->resuming,
		};

		if (vector_append(turns, &turn) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Take turns in order while more than `reserve` is left. */
static int take_turns(struct isotop_scan *scan, const struct budget *budget, struct vector *turns,
		      int64_t reserve, int64_t *left)
{
	for (size_t i = 0; reserve < *left && i < turns->count; i++) {
		struct turn *turn = vector_at(turns, i);

		if (turn->taken)
			continue;
		if (isotop_scan_cancelled(scan))
			return -ECANCELED;

		int64_t spent = budget->visit(scan, turn->process, *left, budget->data);

		if (spent < 0)
			return (int)spent;
		*left -= spent;
		turn->taken = true;
	}
	return 0;
}

int budget_spend(struct isotop_scan *scan, const struct budget *budget)
{
	CLEANUP(vector_free) struct vector turns = VECTOR(struct turn);
	const struct result *last = scan->inputs[source_slot(scan->source->bit)];
	int64_t left = budget->amount;
	size_t unreached = 0;
	int error = list_turns(scan, budget, &turns);

	/* One urgent process can take the whole budget. The next is then for the others. */
	if (!error && !(last && last->turn_owed)) {
		vector_sort(&turns, most_urgent_first);
		error = take_turns(scan, budget, &turns, budget->amount / 2, &left);
		scan->turn_owed = left <= budget->amount / 4;
	}
	if (!error) {
		vector_sort(&turns, longest_waiting_first);
		error = take_turns(scan, budget, &turns, 0, &left);
	}
	for (size_t i = 0; i < turns.count; i++) {
		const struct turn *turn = vector_at(&turns, i);

		if (!turn->taken) {
			isotop_scan_keep(scan, turn->process);
			unreached++;
		}
	}
	if (!error && unreached)
		isotop_scan_explain(scan, "%s ran out with %zu process%s left for later cycles",
				    budget->option, unreached, unreached == 1 ? "" : "es");
	return error;
}
