/* The process table that a collector keeps between samples. */
#pragma once

#include "frame/kernel_stat.h"
#include "frame/turnover.h"
#include "model/options.h"

struct process_table;
struct isotop_sampler;
struct process_rows;
struct feature_loader;

extern const struct isotop_option process_table_options[];

/*
 * It borrows `procfs`. If it loads BPF, the set of features `ahead` is loaded too. The log callback
 * is told why it fails.
 */
int process_table_new(const struct isotop_options *options, const struct procfs *procfs,
		      struct feature_loader *loader, unsigned ahead, struct process_table **out);
void process_table_free(struct process_table *table);

/* Take these options' scope from the next read on. A failure changes nothing, and is logged. */
int process_table_set_scope(struct process_table *table, const struct isotop_options *options,
			    struct feature_loader *loader);

/* Have the next read take this process in full. False if the table has no such process. */
bool process_table_invalidate(struct process_table *table, int32_t pid);

/* The three steps of a sample. `kernel` must have been read after `began_ns`. */
int process_table_read(struct process_table *table, const struct kernel_stat *kernel,
		       int64_t began_ns);

/* Work out the rates, and list the identities and their CPU clocks. */
int process_table_measure(struct process_table *table, bool advances, struct vector *identities,
			  struct vector *clocks);

/* What the last sample found of departures and reapers. Valid until the next. */
const struct turnover *process_table_turnover(const struct process_table *table);

/* Give the rows of those identities, valid until the next call, and fill in the frame path. */
int process_table_describe(struct process_table *table, const struct kernel_stat *kernel,
			   const struct isotop_schema *schema, struct process_rows **rows,
			   struct isotop_sampler *sampler);
