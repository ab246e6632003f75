/*
 * The fields of the kernel that the programs read, and no others. libbpf finds each by name in the
 * running kernel, so their order and their neighbours do not matter.
 *
 * Where a field can tell two layouts apart, do not ask whether a type exists: libbpf looks for a
 * missing type in every module, and an older one then fails without CAP_SYS_ADMIN.
 */
#pragma once

#include <stdint.h>

/* libbpf's headers expect these of <linux/types.h>, which needs a host's architecture. */
typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef uint64_t __u64;
typedef int32_t __s32;
typedef int64_t __s64;

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct task_io_accounting {
	uint64_t rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes;
};

struct tty_driver {
	int major, minor_start;
};

struct tty_struct {
	int index;
	struct tty_driver *driver;
	struct {
		struct pid *pgrp;
	} ctrl;
};

struct prev_cputime {
	uint64_t utime, stime;
};

struct seqcount {
	uint32_t sequence;
};

struct list_head {
	struct list_head *next, *prev;
};

struct signal_struct {
	struct list_head thread_head;
	struct seqcount stats_lock;
	int nr_threads;
	struct pid *pids[4];
	struct tty_struct *tty;
	uint64_t utime, stime, cutime, cstime, sum_sched_runtime;
	struct prev_cputime prev_cputime;
	unsigned long min_flt, maj_flt, cmin_flt, cmaj_flt;
	struct task_io_accounting ioac;
	struct rlimit {
		unsigned long rlim_cur;
	} rlim[16];
};

struct percpu_counter {
	int64_t count;
	int32_t *counters;
};

struct bpf_array {
	void *pptrs[1];
};

struct mm_struct {
	unsigned long total_vm, data_vm, stack_vm, start_code, end_code;
	struct file *exe_file;
	struct percpu_counter rss_stat[4];
};

/* libbpf ignores a suffix after three underscores. */
struct mm_struct___before_6_2 {
	struct mm_rss_stat {
		struct {
			int64_t counter;
		} count[4];
	} rss_stat;
};

struct cred {
	struct {
		uint32_t val;
	} euid;
};

struct timespec64 {
	int64_t tv_sec;
	long tv_nsec;
};

struct time_namespace {
	struct timens_offsets {
		struct timespec64 monotonic, boottime;
	} offsets;
};

struct net {
	struct ns_common {
		unsigned inum;
	} ns;
};

struct css_set {
	struct list_head cgrp_links;
};

struct kernfs_node {
	uint64_t id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct nsproxy {
	struct net *net_ns;
	struct time_namespace *time_ns;
};

struct task_struct {
	struct thread_info {
		uint32_t cpu;
	} thread_info;
	struct sched_entity {
		uint64_t sum_exec_runtime;
	} se;
	unsigned __state, flags, policy;
	int exit_state, prio, static_prio, pid, tgid;
	uint64_t utime, stime, start_boottime;
	unsigned long min_flt, maj_flt;
	struct task_io_accounting ioac;
	struct list_head tasks, thread_node;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct mm_struct *mm;
	struct nsproxy *nsproxy;
	struct files_struct *files;
	struct css_set *cgroups;
	const struct cred *real_cred;
	char comm[16];
};

struct super_block {
	uint32_t s_dev;
	unsigned long s_magic;
};

struct address_space {
	struct xarray {
		unsigned xa_flags;
	} i_pages;
};

struct inode {
	uint16_t i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	unsigned i_nlink;
	int64_t i_size;
	uint64_t i_blocks;
	struct address_space i_data;
	struct file_lock_context *i_flctx;
};

struct dentry {
	struct seqcount_spinlock {
		struct seqcount seqcount;
	} d_seq;
	struct hlist_bl_node {
		struct hlist_bl_node **pprev;
	} d_hash;
	struct dentry *d_parent;
	struct qstr {
		uint32_t hash, len;
		const char *name;
	} d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct file {
	struct path {
		struct vfsmount *mnt;
		struct dentry *dentry;
	} f_path;
	struct inode *f_inode;
	unsigned f_mode;
};

struct bpf_iter_meta {
	struct seq_file *seq;
	uint64_t session_id;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	uint32_t fd;
	struct file *file;
};

enum bpf_iter_task_type { BPF_TASK_ITER_TID = 1 };

#pragma clang attribute pop

enum { MAP_TYPE_ARRAY = 2, MAP_TYPE_PER_CPU_ARRAY = 6 };

/* The kernel lets only programs with a GPL-compatible licence read its structures. */
const char program_license[] SEC("license") = "Dual MIT/GPL";
