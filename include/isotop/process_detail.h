/* The source `process_detail`: what a page about one process would add. */
#ifndef ISOTOP_PROCESS_DETAIL_H
#define ISOTOP_PROCESS_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_PROCESS_DETAIL (UINT64_C(1) << 10)

/** A part of `processes`. */
struct isotop_process_detail {
	struct isotop_reading reading;

	/* By footprint_state, and each by its own: none for zombies and kernel threads. */
	uint64_t peak_rss_bytes;
	uint64_t shared_rss_bytes;
	uint64_t swap_bytes;

	/* By switches_state: the context switches of its main thread. */
	uint64_t voluntary_switches;
	uint64_t involuntary_switches;

	const char *wait_channel; /**< By wait_channel_state: none while it runs. */
	const char *cwd;	  /**< By cwd_state. */
	const char *io_class;	  /**< By io_class_state. "none" means that it follows nice. */
	int32_t io_priority;	  /**< By io_priority_state: none in a class with no levels. */

	/* By ids_state. */
	uint32_t real_uid;
	uint32_t real_gid;
	uint32_t gid; /**< Effective. */

	uint8_t cwd_deleted; /**< By cwd_state. */

	uint8_t footprint_state;
	uint8_t switches_state;
	uint8_t wait_channel_state;
	uint8_t cwd_state;
	uint8_t io_class_state;
	uint8_t io_priority_state;
	uint8_t ids_state;

	/* Each of the rest is under the state of its own name. */
	const char *allowed_cpus;	  /**< Of its main thread, such as "0-3,8". */
	const char *supplementary_groups; /**< Numbers, with blanks between them. */
	const char *seccomp;		  /**< "disabled", "strict" or "filter". */
	const char *security_label;	  /**< Unsupported where no security module gives one. */

	/* Hexadecimal masks. Bit N is capability N. */
	const char *effective_capabilities;
	const char *permitted_capabilities;
	const char *inheritable_capabilities;
	const char *bounding_capabilities;
	const char *ambient_capabilities;

	/* Hexadecimal masks. Bit N is signal N + 1. */
	const char *pending_signals;
	const char *thread_pending_signals;
	const char *blocked_signals;
	const char *ignored_signals;
	const char *caught_signals;

	int32_t autogroup_nice; /**< By autogroup_state. */
	int32_t namespace_pid;	/**< Its pid in its own pid namespace. */
	uint32_t saved_uid;
	uint32_t saved_gid;

	/* The inode numbers of its namespaces. */
	uint32_t cgroup_namespace;
	uint32_t ipc_namespace;
	uint32_t mount_namespace;
	uint32_t net_namespace;
	uint32_t pid_namespace;
	uint32_t time_namespace;
	uint32_t user_namespace;
	uint32_t uts_namespace;

	uint32_t autogroup;
	uint8_t no_new_privileges;

	uint8_t autogroup_state;
	uint8_t allowed_cpus_state;
	uint8_t supplementary_groups_state;
	uint8_t seccomp_state;
	uint8_t security_label_state;
	uint8_t effective_capabilities_state;
	uint8_t permitted_capabilities_state;
	uint8_t inheritable_capabilities_state;
	uint8_t bounding_capabilities_state;
	uint8_t ambient_capabilities_state;
	uint8_t pending_signals_state;
	uint8_t thread_pending_signals_state;
	uint8_t blocked_signals_state;
	uint8_t ignored_signals_state;
	uint8_t caught_signals_state;
	uint8_t cgroup_namespace_state;
	uint8_t ipc_namespace_state;
	uint8_t mount_namespace_state;
	uint8_t net_namespace_state;
	uint8_t pid_namespace_state;
	uint8_t time_namespace_state;
	uint8_t user_namespace_state;
	uint8_t uts_namespace_state;
	uint8_t namespace_pid_state;
	uint8_t saved_uid_state;
	uint8_t saved_gid_state;
	uint8_t no_new_privileges_state;

	/* Each of these values can be known although the state of its group above is not. */
	uint8_t peak_rss_state;
	uint8_t shared_rss_state;
	uint8_t swap_state;

	uint8_t internal; /**< For the library's own use. */
	uint8_t reserved[4];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_process_detail *
isotop_snapshot_process_detail(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
