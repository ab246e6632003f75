/* Options from the inside. Values are kept as text, and were checked when they were set. */
#pragma once

#include "model/schema.h"

struct isotop_options {
	atomic_uint references; /* Options that are shared do not change. */
	struct isotop_schema *schema;
	struct vector settings;
	struct buffer error;
	isotop_log_fn log;
	void *log_data;
	/* A query set the ports of `sockets`, and shows nothing that they hide. */
	bool ports_are_of_query;
};

/* What the options say of the sources, whatever the demand. */
struct switches {
	uint64_t defaults;
	uint64_t without;
	uint64_t
		for_totals; /* The sources of the columns in its rules, and itself if it has any. */
};

/*
 * Check a value of `totals.by` or `totals.group`, and add the sources that it needs to `*sources`.
 * For -EINVAL, `problem` gets the cause. Like the registry, this is defined in collector/.
 */
int totals_read_option(const struct isotop_schema *schema, const char *key, const char *value,
		       uint64_t *sources, struct buffer *problem);

/* NULL gives the defaults. */
int options_copy(const struct isotop_options *options, struct isotop_options **out);

/* isotop_options_free() drops a reference. */
struct isotop_options *options_ref(struct isotop_options *options);

/* Append the pids of a list to `pids`, if that is not NULL. 0, -EINVAL or -ENOMEM. */
int options_parse_pids(const char *list, struct vector *pids);

/* As the `check` of an option. */
const char *options_check_pids(const char *list);

/* Whether a scope option narrows the processes. */
bool options_have_scope(const struct isotop_options *options);

const char *options_text(const struct isotop_options *options, const char *key);
int64_t options_number(const struct isotop_options *options, const char *key);

void options_log(const struct isotop_options *options, enum isotop_log_level level,
		 const char *format, ...) PRINTF_LIKE(3, 4);
