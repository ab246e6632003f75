/*
 * Sizes that the ABI puts under one state, although the kernel can lack any one of them.
 *
 * Each size has a state byte of its own, which its column uses under the group's state name.
 * Programs that were built on 1.0 look at the group's byte, so a source sets that byte to known
 * only if all the sizes are. A hidden column keeps the group's byte in the schema: blank rows and
 * replayed rows get only the states that some column names.
 */
#pragma once

#include <isotop/schema.h>
#include <stddef.h>

/* clang-format off */
/* The column of the member NAME_bytes, by the member NAME_state. */
#define SIZE_IN_GROUP(row, group, name, flags, description) \
	{ #name "_bytes", "bytes", description, #group, ISOTOP_TYPE_UINT64, flags, \
	  offsetof(struct row, name##_bytes), offsetof(struct row, name##_state) }

/* The hidden column of the member GROUP_state. Its cell is the member `internal`. */
#define GROUP_STATE(row, group) \
	{ #group "_group", "", "Holds the state of its group", #group, ISOTOP_TYPE_BOOL, \
	  ISOTOP_HIDDEN, offsetof(struct row, internal), offsetof(struct row, group##_state) }
/* clang-format on */

/* The state of two values together: that of the first which is not known. */
static inline uint8_t state_of_both(uint8_t first, uint8_t second)
{
	return first == ISOTOP_STATE_KNOWN ? second : first;
}
