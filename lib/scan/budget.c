#include "scan/budget.h"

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

/* Take turns in order while more than `reserve` is left. */
static int take_turns(const struct budget *budget, struct vector *turns, int64_t reserve,
		      int64_t *left)
{
	for (size_t i = 0; reserve < *left && i < turns->count; i++) {
		struct turn *turn = vector_at(turns, i);

		if (turn->taken)
			continue;

		int64_t spent = budget->take(budget->data, turn, *left);

		if (spent < 0)
			return (int)spent;
		*left -= spent;
		turn->taken = true;
	}
	return 0;
}

int budget_spend(struct budget *budget, struct vector *turns)
{
	int64_t left = budget->amount;

	if (budget->amount == NO_BUDGET)
		return take_turns(budget, turns, 0, &left);
	if (!budget->turn_owed) {
		vector_sort(turns, most_urgent_first);

		int error = take_turns(budget, turns, budget->amount / 2, &left);

		/* With more than half left, every turn has been taken. */
		if (error || left > budget->amount / 2)
			return error;
	}
	budget->turn_owed = left <= budget->amount / 4;
	vector_sort(turns, longest_waiting_first);
	return take_turns(budget, turns, 0, &left);
}
