/*
 * The made-up machine is written as text, by column name, so the schema does the rest.
 *
 * A row is "key=value|key=value", and the first of two equal keys counts. A number is a sum of
 * products of: amounts such as 1.5M; `t`, the uptime in seconds; `~`, which sways around 1 as time
 * passes; and other keys of the row that hold an amount. Times count from the boot. "io=?pending"
 * sets a state, and a column that gets no value is none.
 */
#pragma once

struct demo_table {
	const char *name;
	const char *common;	 /* What follows each row. */
	const char *const *rows; /* Up to a NULL. Those of `processes` ascend by pid. */
};

/* Up to one with no name. */
extern const struct demo_table demo_tables[];

/* Processes that start later do not make the snapshot incomplete. */
#define DEMO_HORIZON_TICKS 40000
