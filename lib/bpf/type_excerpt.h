/*
 * An excerpt of the kernel's types, for libbpf to fit one object's programs to.
 *
 * For each type that the programs name, libbpf goes through all of the kernel's, which is half of
 * the time of a load. The excerpt has only the named types, and those of their members.
 */
#pragma once

#include "bpf/programs/records.h"
#include "util/base.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

/*
 * `own_types` is the object's BTF. Returns the descriptor of a memory file, or a negative errno.
 * The named types have other numbers there, and `shifts` gets what to add to each for the kernel's.
 */
int type_excerpt_open(const void *own_types, size_t size, uint32_t shifts[TYPE_SHIFT_COUNT]);
