/* The source `memory_detail`: PSS, USS and their kin, for the largest processes. */
#ifndef ISOTOP_MEMORY_DETAIL_H
#define ISOTOP_MEMORY_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_MEMORY_DETAIL (UINT64_C(1) << 9)

/**
 * A part of `processes`: none for a process that is not among the largest, or has no memory.
 *
 * A process that the budget did not reach, or that is dear to read, keeps an older reading.
 */
struct isotop_memory_detail {
	struct isotop_reading reading;
	uint64_t pss_bytes; /**< Resident, with each shared page divided among its users. */
	uint64_t uss_bytes; /**< Resident, and mapped by no other process. */
	uint64_t shared_clean_bytes;
	uint64_t shared_dirty_bytes;
	uint64_t private_clean_bytes;
	uint64_t private_dirty_bytes;

	/* By memory_split_state. */
	uint64_t pss_anon_bytes;
	uint64_t pss_file_bytes;
	uint64_t pss_shmem_bytes;

	uint64_t swap_pss_bytes; /**< By swap_pss_state. */

	/* By page_kinds_state, and each by a state of its own name. */
	uint64_t referenced_bytes;
	uint64_t anonymous_bytes;
	uint64_t lazy_free_bytes;
	uint64_t anon_huge_bytes;
	uint64_t hugetlb_bytes;
	uint64_t locked_bytes;

	uint8_t memory_split_state;
	uint8_t swap_pss_state;
	uint8_t page_kinds_state;

	/* Each of these values can be known although the state of its group above is not. */
	uint8_t referenced_state;
	uint8_t anonymous_state;
	uint8_t lazy_free_state;
	uint8_t anon_huge_state;
	uint8_t hugetlb_state;
	uint8_t locked_state;

	uint8_t internal; /**< For the library's own use. */
	uint8_t reserved[6];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_memory_detail *
isotop_snapshot_memory_detail(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
