/*
 * The baselines of a source's rates, by key.
 *
 * Each scan is one round. A round reads the baselines that the round before left, which never
 * change, and collects its own. At its end those replace the old ones, so a key that the round did
 * not see is forgotten, and is pending when it returns. A scan that was left behind keeps the old
 * baselines alive for itself, and its own are thrown away, so it can run beside a later scan.
 *
 *	CLEANUP(rate_round_end) struct rate_round round = rate_round_begin(scan, state);
 *
 *	const struct rated_counter counters[] = {
 *		{ &row->read_bytes, &row->read_rate, &row->io_rate_state },
 *		{ &row->write_bytes, &row->write_rate, &row->io_rate_state },
 *	};
 *	rate_round_update(&round, &key, sizeof(key), time_ns, counters, COUNT_OF(counters));
 */
#pragma once

#include <isotop/scan.h>

#include "util/map.h"
#include "util/vector.h"

struct rate_table;
struct baselines;

struct rate_round {
	struct isotop_scan *scan;
	struct rate_table *table;
	struct baselines *before; /* NULL in the first round. */
	size_t next_place;	  /* Among its entries, where the next key is expected. */
	struct map places;	  /* Of its entries, by key. Empty until it is needed. */
	struct vector seen;
};

struct rated_counter {
	uint64_t *value;
	double *rate;
	/*
	 * Starts at zero. Counters can share a state, which is then known if all their rates are.
	 */
	uint8_t *rate_state;
	double scale;	       /* What the change per second is multiplied by; 0 stands for 1. */
	uint8_t value_state;   /* If set and not known, the rate gets it and no value. */
	bool wraps_at_32_bits; /* `*value` is then continued past the wraps that were seen. */
};

/* The `setup` and `teardown` of a source whose state is a rate table, or callable from them. */
int rate_table_setup(struct isotop_scan *scan, void **table);
void rate_table_teardown(void *table);

struct rate_round rate_round_begin(struct isotop_scan *scan, struct rate_table *table);

/*
 * Give the rates of the counters that were read at `time_ns` under one key. A rate is pending on
 * first sight and after its counter went back.
 *
 * A key is any bytes, with no padding, and is kept as a hash of 64 bits. It should include whatever
 * changes when the thing is made again under its old name, such as an inode or an interface index.
 * All keys of a table have the same counters in the same order. 0, -ENOMEM or -EINVAL.
 */
int rate_round_update(struct rate_round *round, const void *key, size_t key_size, int64_t time_ns,
		      const struct rated_counter *counters, size_t count);

/* For CLEANUP. A cancelled scan leaves the table as it was. */
void rate_round_end(struct rate_round *round);
