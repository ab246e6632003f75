/*
 * The resident pages of a process. Since Linux 6.2 each count has a central part, and a part for
 * each CPU that holds that CPU's recent changes. The exact count is their sum.
 *
 * A CPU's copy of any per-CPU variable lies at a fixed offset from the variable's address. The
 * kernel's table of those offsets is out of a program's reach, so the offset is measured on a
 * per-CPU map of our own, for which both addresses can be had.
 */
#pragma once

#include "field.h"
#include "records.h"

enum { MM_FILEPAGES, MM_ANONPAGES, MM_SHMEMPAGES = 3 };
enum { PAGES_OF_FILES, PAGES_ANONYMOUS, PAGES_OF_SHARED_MEMORY, PAGE_KINDS };

/* The most that Linux can be built for. */
#define MAX_CPUS 8192

struct {
	__uint(type, MAP_TYPE_PER_CPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint64_t);
} per_cpu_anchor SEC(".maps");

struct page_counts {
	int64_t pages[PAGE_KINDS];
	uintptr_t parts[PAGE_KINDS]; /* The addresses of the per-CPU variables. */
	uintptr_t anchor;
};

/* The verifier allows no arithmetic on a pointer to a map, but does on a copy of its bytes. */
static __always_inline uintptr_t address_of(const void *pointer)
{
	uintptr_t address;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

static long add_part_of_cpu(uint32_t cpu, struct page_counts *counts)
{
	void *anchor = bpf_map_lookup_percpu_elem(&per_cpu_anchor, &(uint32_t){ 0 }, cpu);

	/* This ends the loop after the last CPU. */
	if (!anchor)
		return 1;

	uintptr_t offset = address_of(anchor) - counts->anchor;

	for (int kind = 0; kind < PAGE_KINDS; kind++)
		counts->pages[kind] += (int32_t)word_at((void *)(counts->parts[kind] + offset));
	return 0;
}

/* A count that lacks some of its parts can be below zero. */
static __always_inline uint64_t positive(int64_t pages)
{
	return pages > 0 ? pages : 0;
}

static __always_inline struct resident_pages resident_from(const int64_t *pages)
{
	return (struct resident_pages){
		positive(pages[PAGES_OF_FILES]) + positive(pages[PAGES_OF_SHARED_MEMORY]),
		positive(pages[PAGES_ANONYMOUS]),
	};
}

static __always_inline void count_resident_pages(struct mm_struct *mm,
						 struct resident_pages *estimated,
						 struct resident_pages *summed)
{
	struct mm_struct___before_6_2 *old = (void *)mm;
	struct page_counts counts = { 0 };
	uint32_t cpus = 0;

	if (bpf_core_field_exists(old->rss_stat.count[0].counter)) {
		counts = (struct page_counts){ {
			BPF_CORE_READ(old, rss_stat.count[MM_FILEPAGES].counter),
			BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter),
			BPF_CORE_READ(old, rss_stat.count[MM_SHMEMPAGES].counter),
		} };
	} else {
		counts = (struct page_counts){
			{ FIELD(mm, rss_stat[MM_FILEPAGES].count),
			  FIELD(mm, rss_stat[MM_ANONPAGES].count),
			  FIELD(mm, rss_stat[MM_SHMEMPAGES].count) },
			{ (uintptr_t)FIELD(mm, rss_stat[MM_FILEPAGES].counters),
			  (uintptr_t)FIELD(mm, rss_stat[MM_ANONPAGES].counters),
			  (uintptr_t)FIELD(mm, rss_stat[MM_SHMEMPAGES].counters) },
		};
		bpf_probe_read_kernel(&counts.anchor, sizeof(counts.anchor),
				      (void *)(address_of(&per_cpu_anchor) +
					       bpf_core_field_offset(struct bpf_array, pptrs)));
		cpus = MAX_CPUS;
	}
	*estimated = resident_from(counts.pages);
	bpf_loop(cpus, add_part_of_cpu, &counts, 0);
	*summed = resident_from(counts.pages);
}
