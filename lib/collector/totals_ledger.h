/*
 * Crediting each process's usage to a group, once.
 *
 * Usage shows up in three places: in the process's row while it lives, in its exit event, and in
 * the counters of the parent that reaps it. So each process has an account of how much has been
 * credited for it and its descendants, and only what goes beyond that is credited. When the process
 * has gone, that sum is added to its parent's account, just as the kernel adds the usage to the
 * parent's counters. What those counters then show beyond the account was used by children that
 * nothing else has told of, and goes to the parent's group.
 *
 * The three places are not read at the same moment, so accounts are balanced in rounds of a second
 * or more. Where exit events have usage, a parent's surplus waits one round for those that are on
 * their way. And a sum that the parent's counters have not reached after one round is written off:
 * the child was reaped by another process, or by none.
 */
#pragma once

#include "collector/totals_rules.h"
#include "scan/scan.h"
#include "util/map.h"

struct ledger {
	struct total_rules *rules;
	struct vector accounts; /* Pointers. */
	struct map by_pid;	/* The account of each pid's latest owner. */
	uint64_t samples;
	uint64_t rounds;
	int64_t round_began_ns;
	int64_t settled_until_ns; /* Surpluses from before this time have been credited. */
	uint64_t first_ticks;	  /* When the first sample began. */
	uint64_t last_ticks;	  /* When the sample before this one began. */
};

struct ledger ledger_empty(struct total_rules *rules);
void ledger_free(struct ledger *ledger);

/*
 * Take in the scan's sample. `groups` gets the group of each of its processes, or NULL where that
 * is not known yet. After -ENOMEM, the next sample makes up for this one.
 */
int ledger_update(struct ledger *ledger, struct isotop_scan *scan, struct total_group **groups);
