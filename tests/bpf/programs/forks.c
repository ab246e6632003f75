/* Counts the forks of the processes that have enrolled themselves, and of no others. */
#include "bpf/programs/kernel.h"

enum { MAP_TYPE_HASH = 1, MAP_TYPE_RING_BUFFER = 27 };

struct {
	__uint(type, MAP_TYPE_HASH);
	__uint(max_entries, 4);
	__type(key, uint32_t);
	__type(value, uint64_t);
} fork_counts SEC(".maps");

struct {
	__uint(type, MAP_TYPE_RING_BUFFER);
	__uint(max_entries, 65536);
} fork_events SEC(".maps");

/* Gives the caller its key. */
SEC("syscall")
int enrol(uint32_t *context)
{
	uint32_t key = bpf_get_current_pid_tgid() >> 32;

	*context = key;
	return (int)bpf_map_update_elem(&fork_counts, &key, &(uint64_t){ 0 }, 0);
}

SEC("tp_btf/sched_process_fork")
int count_fork(void *context)
{
	uint32_t key = bpf_get_current_pid_tgid() >> 32;
	uint64_t *count = bpf_map_lookup_elem(&fork_counts, &key);

	if (count) {
		++*count;
		bpf_ringbuf_output(&fork_events, &key, sizeof(key), 0);
	}
	return 0;
}

SEC("tp_btf/no_kernel_has_this")
int never_loads(void *context)
{
	return 0;
}
