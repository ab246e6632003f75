/* Options from the inside. Values are kept as text, and were checked when they were set. */
#pragma once

#include "model/schema.h"

struct isotop_options {
	struct isotop_schema *schema;
	struct vector settings;
	struct buffer error;
	isotop_log_fn log;
	void *log_data;
};

/* What the options say of the sources, whatever the demand. */
struct switches {
	uint64_t defaults;
	uint64_t without;
};

/* The keys of the background itself. */
extern const struct isotop_option background_options[];

/* NULL gives the defaults. */
int options_copy(const struct isotop_options *options, struct isotop_options **out);

const char *options_text(const struct isotop_options *options, const char *key);
int64_t options_number(const struct isotop_options *options, const char *key);

void options_log(const struct isotop_options *options, enum isotop_log_level level,
		 const char *format, ...) PRINTF_LIKE(3, 4);
