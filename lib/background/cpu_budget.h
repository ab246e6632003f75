/*
 * The background's share of a core. Credit builds up at that rate, and scans use it up. While some
 * is left, every source runs in every cycle, so a dear first pass holds nothing up. In debt, the
 * budget is shared out: cheap sources get all that they want, the others get equal parts of the
 * rest, and each of those runs only as often as its part pays for.
 *
 * Sources whose rows must line up run together, so they share an account.
 */
#pragma once

#include "model/schema.h"

struct cpu_budget {
	int64_t credit_ns;
	bool refreshed;
	int64_t settled_ns; /* 0 before the first cycle. */
	struct cpu_account {
		int64_t cost_ns;     /* Of the last cycle in which its sources ran. */
		int64_t interval_ns; /* 0 unless they are slowed. */
		int64_t next_ns;
	} accounts[SOURCE_SLOTS];
};

/* What one cycle has done. */
struct cpu_bill {
	uint64_t on;
	uint64_t ran;
	int64_t began_ns;
	int64_t ended_ns;
	int64_t pause_ns;		/* Cheap sources run about so often. */
	int64_t costs_ns[SOURCE_SLOTS]; /* By source. */
};

/* Of the sources that are on, those that may run now. */
uint64_t cpu_budget_allows(const struct cpu_budget *budget, const struct isotop_schema *schema,
			   uint64_t on, int64_t now_ns);

/* 100 percent stands for no limit. */
void cpu_budget_settle(struct cpu_budget *budget, const struct isotop_schema *schema,
		       const struct cpu_bill *bill, int64_t percent);

/* A refresh has run every source, so none counts as slowed before a cycle leaves it out again. */
void cpu_budget_note_refresh(struct cpu_budget *budget);

/* How often a source runs if it is slowed, or else 0. */
int64_t cpu_budget_interval_ns(const struct cpu_budget *budget, const struct isotop_source *source);
