/* A row as the schema sees it: cells at offsets, each under a state. */
#pragma once

#include <isotop/snapshot.h>

#include "util/base.h"

/* 0 for a number that is no type. */
size_t type_size(uint32_t type);

/* Spread the row's own state to the others, and poison each value that is not known. */
void row_poison_unknown(const struct isotop_table *table, void *row);

union isotop_value row_value(const void *row, const struct isotop_column *column);

/* Whether any of the row's columns is in this state. */
bool row_has_state(const struct isotop_table *table, const void *row, enum isotop_state state);

/* The process that an owner or peer column names. False if it names none. */
bool row_identity(const void *row, const struct isotop_column *column, int32_t *pid,
		  uint64_t *start_ticks);

static inline void *row_cell(const void *row, const struct isotop_column *column)
{
	return (char *)row + column->offset;
}

static inline uint8_t *row_state(const void *row, const struct isotop_column *column)
{
	return (uint8_t *)row + column->state_offset;
}
