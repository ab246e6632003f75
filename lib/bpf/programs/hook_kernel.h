/*
 * The fields of the kernel that only the hooks read. libbpf ignores a suffix after three
 * underscores, so these are further views of types that kernel.h may have too.
 */
#pragma once

#include <stdbool.h>

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cgroup___hooks;

struct kernfs_node___hooks {
	const char *name;
};

struct cgroup_subsys_state___hooks {
	struct cgroup___hooks *cgroup;
	struct cgroup_subsys_state___hooks *parent;
};

struct cgroup___hooks {
	struct cgroup_subsys_state___hooks self;
	int level;
	struct kernfs_node___hooks *kn;
};

struct css_set___hooks {
	struct cgroup_subsys_state___hooks *subsys[1];
	struct cgroup___hooks *dfl_cgrp;
};

struct cgroup_namespace___hooks {
	struct css_set___hooks *root_cset;
};

struct nsproxy___hooks {
	struct cgroup_namespace___hooks *cgroup_ns;
};

struct mm_struct___hooks {
	unsigned long arg_start, arg_end;
};

struct signal_struct___hooks {
	struct {
		int counter;
	} live;
	int group_exit_code;
	unsigned flags;
	unsigned long inblock, oublock, maxrss;
};

struct task_struct___hooks {
	int exit_code;
};

struct sock___hooks {
	struct sock_common___hooks {
		unsigned short skc_family;
		unsigned long skc_flags;
	} __sk_common;
	uint8_t sk_kern_sock : 1;
	uint16_t sk_type, sk_protocol;
};

struct tcp_sock___hooks {
	uint32_t copied_seq, rcv_nxt;
	struct {
		uint32_t seq;
		uint64_t time;
	} rcvq_space;
};

struct pt_regs___x86 {
	unsigned long orig_ax;
};

struct pt_regs___arm64 {
	int32_t syscallno;
};

#pragma clang attribute pop

enum cgroup_subsys_id___hooks {
	memory_cgrp_id,
	cpu_cgrp_id,
	cpuacct_cgrp_id,
	io_cgrp_id,
	pids_cgrp_id,
};

enum { HOOK_HASH = 1, HOOK_ARRAY_OF_MAPS = 12, HOOK_SOCKET_STORAGE = 24, HOOK_RING = 27 };
enum { HOOK_ALLOCATE_ON_USE = 1 };
enum { HOOK_ANY_ENTRY, HOOK_NEW_ENTRY };
