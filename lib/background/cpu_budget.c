#include "background/cpu_budget.h"

/* No more credit builds up than in so long. */
#define CREDIT_SPAN_NS (10 * NS_PER_SECOND)

/* The source to whose table this one adds columns, or NULL. */
static const struct isotop_source *extended_by(const struct isotop_source *source)
{
	for (const struct isotop_table *table = source->tables; table->columns; table++) {
		const struct isotop_table *base = table->layout->base;

		if (base && !(base->layout->source->flags & SOURCE_INTERNAL))
			return base->layout->source;
	}
	return NULL;
}

/* A source that adds columns to another's table is on that one's account. */
static unsigned account_of(const struct isotop_source *source)
{
	while (extended_by(source))
		source = extended_by(source);
	return source_slot(source->bit);
}

uint64_t cpu_budget_allows(const struct cpu_budget *budget, const struct isotop_schema *schema,
			   uint64_t on, int64_t now_ns)
{
	uint64_t allowed = 0;

	for (uint64_t sources = on & schema->switchable; sources; sources &= sources - 1) {
		const struct isotop_source *source = schema_source(schema, sources);

		/* An internal source runs for those that need it, and they pay for it. */
		if (budget->accounts[account_of(source)].next_ns <= now_ns)
			allowed |= source->bit | (source->needs & ~schema->switchable);
	}
	return allowed & on;
}

/* A source's own cost, and its part of the cost of the internal sources that it needs. */
static int64_t cost_of(const struct isotop_schema *schema, const struct cpu_bill *bill,
		       const struct isotop_source *source)
{
	int64_t cost_ns = bill->costs_ns[source_slot(source->bit)];

	for (uint64_t needs = source->needs & ~schema->switchable; needs; needs &= needs - 1) {
		int64_t users = 0;

		for (uint64_t ran = bill->ran; ran; ran &= ran - 1)
			users += (schema_source(schema, ran)->needs & needs & -needs) != 0;
		cost_ns += bill->costs_ns[source_slot(needs)] / GREATEST(users, 1);
	}
	return cost_ns;
}

/* The most that an account may use in each cycle, for all to stay within the allowance. */
static int64_t fair_share(const struct cpu_budget *budget, int64_t allowance_ns)
{
	for (int64_t share_ns = 0;;) {
		int64_t left_ns = allowance_ns;
		int64_t dear = 0;

		for (size_t i = 0; i < SOURCE_SLOTS; i++) {
			if (budget->accounts[i].cost_ns > share_ns)
				dear++;
			else
				left_ns -= budget->accounts[i].cost_ns;
		}
		if (!dear || left_ns / dear <= share_ns)
			return GREATEST(share_ns, 1);
		share_ns = left_ns / dear;
	}
}

/* Returns the accounts that were charged. Those of sources that are off are closed. */
static uint64_t charge(struct cpu_budget *budget, const struct isotop_schema *schema,
		       const struct cpu_bill *bill)
{
	uint64_t charged = 0;

	for (uint64_t sources = schema->switchable; sources; sources &= sources - 1) {
		const struct isotop_source *source = schema_source(schema, sources);
		unsigned slot = account_of(source);

		if (!(bill->on & source->bit))
			budget->accounts[source_slot(sources)] = (struct cpu_account){ 0 };
		if (!(bill->ran & source->bit))
			continue;

		int64_t cost_ns = cost_of(schema, bill, source);

		if (!(charged >> slot & 1))
			budget->accounts[slot] = (struct cpu_account){ 0 };
		charged |= UINT64_C(1) << slot;
		budget->accounts[slot].cost_ns += cost_ns;
		budget->credit_ns -= cost_ns;
	}
	return charged;
}

void cpu_budget_settle(struct cpu_budget *budget, const struct isotop_schema *schema,
		       const struct cpu_bill *bill, int64_t percent)
{
	int64_t most_ns = CREDIT_SPAN_NS / 100 * percent;
	int64_t earned_ns = (bill->ended_ns - budget->settled_ns) / 100 * percent;

	if (percent >= 100) {
		*budget = (struct cpu_budget){ 0 };
		return;
	}
	budget->credit_ns =
		budget->settled_ns ? LEAST(budget->credit_ns + earned_ns, most_ns) : most_ns;
	budget->settled_ns = bill->ended_ns;
	budget->refreshed = false;

	uint64_t charged = charge(budget, schema, bill);
	int64_t share_ns = fair_share(budget, bill->pause_ns / 100 * percent);

	for (; charged && budget->credit_ns < 0; charged &= charged - 1) {
		struct cpu_account *account = &budget->accounts[source_slot(charged)];

		if (account->cost_ns <= share_ns)
			continue;
		account->interval_ns = (int64_t)((double)bill->pause_ns * (double)account->cost_ns /
						 (double)share_ns);
		account->next_ns = bill->began_ns + account->interval_ns;
	}
}

void cpu_budget_note_refresh(struct cpu_budget *budget)
{
	budget->refreshed = true;
}

int64_t cpu_budget_interval_ns(const struct cpu_budget *budget, const struct isotop_source *source)
{
	return budget->refreshed ? 0 : budget->accounts[account_of(source)].interval_ns;
}
