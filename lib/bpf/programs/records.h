/* What the BPF programs write, and the library reads. */
#pragma once

#include <stdint.h>

/* From the kernel's <linux/sched.h> and <linux/fs.h>. */
#define TASK_RUNNING 0
#define TASK_EXIT_STATES 0x30
#define TASK_IDLE 0x402
#define TASK_REPORT 0x7f
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000
#define TASK_ODD_STATES (TASK_RTLOCK_WAIT | TASK_FROZEN) /* Kernels differ on their letter. */
#define PF_WQ_WORKER 0x20
#define PF_KTHREAD 0x200000
#define FMODE_READ 1
#define FMODE_WRITE 2

/* The table that turns libbpf's number of a type into the kernel's. See ../type_excerpt.h. */
#define TYPE_SHIFT_SECTION ".rodata.shifts"
#define TYPE_SHIFT_COUNT 256

/* What a run of the task program is given. */
struct task_request {
	uint64_t begins;  /* Start from the first process, and not where the last run ended. */
	uint64_t in_full; /* Write no idle records. */
	int64_t max_idle_ns;
};

enum batch_outcome {
	BATCH_LOST_PLACE, /* The process at which the last run ended has gone. */
	BATCH_NOT_LAST,
	BATCH_LAST,
};

/* What a run gives: the one entry of the map `task_batch`. */
struct task_batch {
	char records[32768 - 16];
	int64_t time_ns; /* Times are those of the reader's time namespace. */
	uint32_t length;
	uint32_t outcome;
};

/* Counted for each thread. When one ends, the kernel adds its share to its process's. */
struct task_counters {
	uint64_t user_ns; /* These two are sampled at ticks, so only their ratio is of use. */
	uint64_t system_ns;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t read_bytes;
	uint64_t write_bytes;
	uint64_t cancelled_write_bytes;
	uint64_t syscall_read_bytes;
	uint64_t syscall_write_bytes;
	uint64_t read_calls;
	uint64_t write_calls;
};

/* RECORD_SAME is idle too, and says that a full record would differ only in its time. */
enum task_record_kind { RECORD_IDLE, RECORD_SAME, RECORD_PROCESS };

/* A process that has not run since its last full record. */
struct idle_record {
	int32_t pid; /* In the reader's pid namespace. */
	uint32_t kind : 2;
	uint32_t start_bits : 30; /* The low bits of its start time in nanoseconds. */
	uint64_t run_ns;	  /* Its CPU clock. */
};

struct resident_pages {
	uint64_t shared; /* Of files and shared memory. */
	uint64_t anonymous;
};

/* Counters are those of all its threads, ended ones too. */
struct process_record {
	struct idle_record head;
	struct task_counters used;
	int64_t time_ns;
	uint64_t start_ns;	/* Since boot. */
	uint64_t shown_user_ns; /* What `stat` gave when anyone last read it. */
	uint64_t shown_system_ns;
	uint64_t children_user_ns;
	uint64_t children_system_ns;
	uint64_t children_minor_faults;
	uint64_t children_major_faults;
	uint64_t virtual_pages;
	uint64_t data_pages; /* With the stack. */
	uint64_t code_start;
	uint64_t code_end;
	struct resident_pages estimated; /* Without the pages that each CPU has yet to report. */
	struct resident_pages summed;
	int32_t ppid;
	int32_t process_group;
	int32_t session;
	int32_t foreground_group;
	uint32_t uid;
	uint32_t terminal_major;
	uint32_t terminal_minor;
	uint32_t thread_count;
	uint32_t state;
	uint32_t flags;
	int32_t priority;
	int32_t static_priority;
	uint32_t policy;
	uint32_t cpu;
	uint32_t torn; /* Its threads changed during each try at a sum. */
	uint32_t reserved;
	char name[16];
};

/* One descriptor. But for sockets and pipes, the text of its link follows, padded to 8 bytes. */
struct file_record {
	int32_t pid;
	int32_t fd;
	uint16_t access; /* FMODE_READ and FMODE_WRITE. */
	uint8_t ever_locked;
	uint8_t unwritten; /* Some page of it is dirty, or is being written. */
	uint32_t netns;	   /* Of its process. */
	uint64_t inode;
	uint64_t size_bytes;
	uint64_t blocks;
	uint64_t fingerprint; /* Its share of its process's file fingerprint. */
	uint32_t file_system; /* As in <linux/magic.h>. */
	uint32_t device;      /* The major number, and 20 bits of minor. */
	uint32_t links;
	uint16_t mode;
	uint16_t link_size; /* With its NUL; 0 if it is too long. */
};
