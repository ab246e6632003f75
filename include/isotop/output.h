/*
 * Snapshots and the schema as text. It is valid UTF-8, whatever the locale and whatever bytes a
 * name holds, and has no control character but the newline that ends each line.
 *
 * Each function returns 0 or -ENOMEM unless it says more. `out` receives the text; release it with
 * isotop_text_free(). A NULL query picks everything.
 */
#ifndef ISOTOP_OUTPUT_H
#define ISOTOP_OUTPUT_H

#include <isotop/selection.h>

ISOTOP_BEGIN_DECLS

/** One JSON object on one line. An unknown value is null, and its row's `states` say why. */
int isotop_snapshot_to_json(const struct isotop_snapshot *snapshot,
			    const struct isotop_query *query, char **out);

/** One line for each row: its JSON object, with the name of its table under `table`. */
int isotop_selection_to_json_lines(const struct isotop_selection *selection, char **out);

/** How to write CSV. */
enum isotop_csv_flag {
	ISOTOP_CSV_NO_HEADER = 1 << 0, /**< To continue a file. */
	ISOTOP_CSV_TIME = 1 << 1,      /**< Start each row with the time, `sample_unix`. */
};

/**
 * Comma-separated values. What is not known is empty, and unless columns were picked a last one,
 * `states`, says why. Text that a spreadsheet would take for a formula gets a quote mark before it.
 *
 * @param flags  Bits of enum isotop_csv_flag.
 */
int isotop_selection_to_csv(const struct isotop_selection *selection, unsigned flags, char **out);

/**
 * Prometheus's text format, with nothing for a value that is not known. It has the sampler's health
 * and the tables that the query picks, or else those with ISOTOP_TABLE_METRICS (`system` and
 * `cgroups`) and the query's groups. A table's keys are its labels, and no series is repeated.
 *
 * @return 0, -ENOMEM, or -ENOTSUP for a table of several rows that has no keys, such as `sockets`,
 *         unless it is grouped.
 */
int isotop_snapshot_to_prometheus(const struct isotop_snapshot *snapshot,
				  const struct isotop_query *query, char **out);

/** A JSON Schema (draft 2020-12) for what isotop_snapshot_to_json() writes. */
int isotop_schema_to_json_schema(const struct isotop_schema *schema, char **out);

/** The schema's sources, tables, columns and options, as one JSON object. */
int isotop_schema_to_json(const struct isotop_schema *schema, char **out);

/** Release text from one of these functions. NULL is ignored. */
void isotop_text_free(char *text);

ISOTOP_END_DECLS

#endif
