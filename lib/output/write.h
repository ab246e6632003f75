/* What the formats share: numbers in no locale, and text that is safe to show. */
#pragma once

#include <isotop/output.h>

#include "util/buffer.h"
#include "util/utf8.h"

/* Whether a terminal would act on it, break the line at it, or reorder the text after it. */
bool is_control(uint32_t code);

/* A finite number, with as many digits as it takes to read back the same. */
void write_double(struct buffer *out, double number);

/* A value of any type but string. */
void write_number(struct buffer *out, union isotop_value value, enum isotop_type type);

/* With its quotes. */
void write_json_string(struct buffer *out, const char *text);

/* Begin an item of an array or an object: a comma, unless it is the first. */
void write_json_item(struct buffer *out);

/* Begin a member of an object. */
void write_json_key(struct buffer *out, const char *key);

/* A member whose value is a string. */
void write_json_text(struct buffer *out, const char *key, const char *text);

/* Hand the text over and leave the buffer empty, unless there was an error. */
int write_finish(struct buffer *text, int error, char **out);
