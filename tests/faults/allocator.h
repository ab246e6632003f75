/* The allocations of the library and the test, but not of the C library or any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

int64_t allocator_live_bytes(void);

/* Make the allocation after so many more fail, on whichever thread. Negative for none. */
void allocator_fail_after(int64_t count);

/* Whether that one has come. */
bool allocator_has_failed(void);
