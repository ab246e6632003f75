/*
 * Reading a field of a kernel structure of which only the address is known.
 *
 * Since Linux 6.2 a program can give an address a type, with TYPED(). A FIELD() of it is then one
 * instruction, and the processor can wait for many of them at once. Before that, each read is a
 * call. An address that is not valid reads as zero either way.
 *
 * A pointer that FIELD() gives has its type, but loses it in a map, a global or a calculation. A
 * FIELD() without a type compiles, but the verifier refuses it, and the loader takes the older
 * form.
 */
#pragma once

#include "kernel.h"
#include "records.h"

#ifdef FOR_LINUX_6_2

#define READS_DIRECTLY 1

extern void *bpf_rdonly_cast(const void *pointer, uint32_t type) __ksym;

/*
 * libbpf gives a type its number in an excerpt of the kernel's types, and the loader puts here what
 * to add for the kernel's own. Without an excerpt, all is zero. The verifier takes them as
 * constants.
 */
const volatile uint32_t type_shifts[TYPE_SHIFT_COUNT] SEC(TYPE_SHIFT_SECTION);

static __always_inline uint32_t kernel_number(uint64_t type)
{
	return type + type_shifts[type % TYPE_SHIFT_COUNT];
}

#define TYPED(pointer)                     \
	((typeof(pointer))bpf_rdonly_cast( \
		(void *)(pointer), kernel_number(bpf_core_type_id_kernel(typeof(*(pointer))))))
#define FIELD(pointer, field) ((pointer)->field)

/* Never run. Loading it beside other programs has the loader take their direct forms. */
SEC("raw_tp")
int isotop_direct_reads(void *unused)
{
	return 0;
}

#else

#define READS_DIRECTLY 0
#define TYPED(pointer) (pointer)
#define FIELD(pointer, field) BPF_CORE_READ(pointer, field)

#endif

/* Any 32 bits. A read needs a type of the kernel's, and this one is nothing but such a word. */
static __always_inline uint32_t word_at(const void *address)
{
	struct seqcount *word = (struct seqcount *)address;

	return FIELD(TYPED(word), sequence);
}
