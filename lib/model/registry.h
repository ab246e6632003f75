/* What core knows of the built-in sources: a list, and the flags that only they can have. */
#pragma once

#include <isotop/source.h>

#include "util/base.h"

/* Has no name in any output and cannot be switched. It is on by default, or where it is needed. */
#define SOURCE_INTERNAL (UINT64_C(1) << 32)
/* Has a worker of its own, and also runs when a sample finds new or renamed processes. */
#define SOURCE_EAGER (UINT64_C(1) << 33)
/* Runs inside each sample, on the caller's thread, so it must never wait. See scan_sample(). */
#define SOURCE_INLINE (UINT64_C(1) << 34)
/* Reads the memory of processes, and so waits for their mmap locks. See scan/stuck.h. */
#define SOURCE_READS_MEMORY (UINT64_C(1) << 35)
/* Runs this BPF program, which is then loaded with the frame path's. */
#define SOURCE_RUNS(program) (UINT64_C(1) << 40 << (program))

/* A table that lists strings, at most one to a source. See model/packed_rows.h. */
#define TABLE_PACKED (UINT32_C(1) << 16)
/* A column whose state its source leaves unset is off, and not pending. See model/skip.h. */
#define TABLE_SKIPS_COLUMNS (UINT32_C(1) << 17)

/* Internal sources count down from bit 47. The first two hold tables that core itself fills. */
#define SOURCE_PROCESSES (UINT64_C(1) << 47)
#define SOURCE_HEALTH (UINT64_C(1) << 46)
#define SOURCE_SYSTEM (UINT64_C(1) << 45)
#define SOURCE_CPUS (UINT64_C(1) << 44)
#define SOURCE_DESCRIPTORS (UINT64_C(1) << 43)

#define SOURCE_SLOTS 64
#define HOST_SOURCES (~UINT64_C(0) << 48)

/* In the order of a cycle, up to a NULL. */
extern const struct isotop_source *const registry[];

/* The place of a source in arrays of SOURCE_SLOTS. */
static inline unsigned source_slot(uint64_t bit)
{
	return (unsigned)__builtin_ctzll(bit);
}
