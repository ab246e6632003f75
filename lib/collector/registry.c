#include "model/registry.h"

/* One row for each source, in the order of a cycle. A source comes after those that it needs. */
/* clang-format off */
#define EACH(SOURCE) \
	SOURCE(health) \
	SOURCE(system) \
	SOURCE(cpus) \
	SOURCE(processes) \
	SOURCE(commands) \
	SOURCE(descriptors) \
	SOURCE(sockets) \
	SOURCE(net_accounting) \
	SOURCE(socket_traffic) \
	SOURCE(locations) \
	SOURCE(gpu_memory) \
	SOURCE(cgroups) \
	SOURCE(open_files) \
	SOURCE(file_locks) \
	SOURCE(oom) \
	SOURCE(memory_detail) \
	SOURCE(process_detail) \
	SOURCE(interrupts) \
	SOURCE(softirqs) \
	SOURCE(irq_affinity) \
	SOURCE(oom_kills) \
	SOURCE(disks) \
	SOURCE(interfaces) \
	SOURCE(filesystems) \
	SOURCE(sensors) \
	SOURCE(gpu_usage) \
	SOURCE(system_detail) \
	SOURCE(cgroup_detail) \
	SOURCE(threads) \
	SOURCE(thread_detail) \
	SOURCE(pipes) \
	SOURCE(handles) \
	SOURCE(limits) \
	SOURCE(delays) \
	SOURCE(life_events) \
	SOURCE(journal) \
	SOURCE(totals)
/* clang-format on */

#define DECLARE(name) extern const struct isotop_source name##_source;
#define LIST(name) &name##_source,

EACH(DECLARE)

const struct isotop_source *const registry[] = { EACH(LIST) NULL };
