#include "model/row.h"

#include <math.h>

#include "model/registry.h"

const char *isotop_state_name(enum isotop_state state)
{
	static const char *const names[] = { "off",	   "pending",	  "known",
					     "unreadable", "unsupported", "none" };

	return (size_t)state < COUNT_OF(names) ? names[state] : "invalid";
}

size_t type_size(uint32_t type)
{
	static const size_t sizes[] = {
		[ISOTOP_TYPE_BOOL] = sizeof(uint8_t),	 [ISOTOP_TYPE_INT32] = sizeof(int32_t),
		[ISOTOP_TYPE_UINT32] = sizeof(uint32_t), [ISOTOP_TYPE_INT64] = sizeof(int64_t),
		[ISOTOP_TYPE_UINT64] = sizeof(uint64_t), [ISOTOP_TYPE_DOUBLE] = sizeof(double),
		[ISOTOP_TYPE_STRING] = sizeof(char *),
	};

	return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static void poison(void *cell, enum isotop_type type)
{
	switch (type) {
	case ISOTOP_TYPE_BOOL:
		*(uint8_t *)cell = UINT8_MAX;
		break;
	case ISOTOP_TYPE_INT32:
		*(int32_t *)cell = INT32_MIN;
		break;
	case ISOTOP_TYPE_UINT32:
		*(uint32_t *)cell = UINT32_MAX;
		break;
	case ISOTOP_TYPE_INT64:
		*(int64_t *)cell = INT64_MIN;
		break;
	case ISOTOP_TYPE_UINT64:
		*(uint64_t *)cell = UINT64_MAX;
		break;
	case ISOTOP_TYPE_DOUBLE:
		*(double *)cell = NAN;
		break;
	case ISOTOP_TYPE_STRING:
		*(const char **)cell = "";
		break;
	}
}

void row_poison_unknown(const struct isotop_table *table, void *row)
{
	struct isotop_reading *reading = row;

	if (reading->state > ISOTOP_STATE_NONE)
		reading->state = ISOTOP_STATE_UNREADABLE;
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		uint8_t *state = row_state(row, column);
		void *cell = row_cell(row, column);

		if (reading->state != ISOTOP_STATE_KNOWN)
			*state = reading->state;
		else if (*state > ISOTOP_STATE_NONE ||
			 (*state == ISOTOP_STATE_OFF && !(table->flags & TABLE_SKIPS_COLUMNS)))
			*state = ISOTOP_STATE_PENDING;
		if (*state != ISOTOP_STATE_KNOWN ||
		    (column->type == ISOTOP_TYPE_STRING && !*(const char **)cell))
			poison(cell, column->type);
	}
}

union isotop_value row_value(const void *row, const struct isotop_column *column)
{
	const void *cell = row_cell(row, column);

	switch ((enum isotop_type)column->type) {
	case ISOTOP_TYPE_BOOL:
		return (union isotop_value){ .natural = *(const uint8_t *)cell };
	case ISOTOP_TYPE_INT32:
		return (union isotop_value){ .integer = *(const int32_t *)cell };
	case ISOTOP_TYPE_UINT32:
		return (union isotop_value){ .natural = *(const uint32_t *)cell };
	case ISOTOP_TYPE_INT64:
		return (union isotop_value){ .integer = *(const int64_t *)cell };
	case ISOTOP_TYPE_UINT64:
		return (union isotop_value){ .natural = *(const uint64_t *)cell };
	case ISOTOP_TYPE_DOUBLE:
		return (union isotop_value){ .real = *(const double *)cell };
	case ISOTOP_TYPE_STRING:
		break;
	}
	return (union isotop_value){ .text = *(const char *const *)cell };
}

bool row_has_state(const struct isotop_table *table, const void *row, enum isotop_state state)
{
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		if (*row_state(row, column) == state && !(column->flags & ISOTOP_HIDDEN))
			return true;
	}
	return false;
}

bool row_identity(const void *row, const struct isotop_column *column, int32_t *pid,
		  uint64_t *start_ticks)
{
	if (!column)
		return false;
	*pid = *(const int32_t *)row_cell(row, column);
	*start_ticks = *(const uint64_t *)row_cell(row, column + 1);
	return *pid > 0;
}
