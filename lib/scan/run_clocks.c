#include "scan/run_clocks.h"

#include "os/clock.h"

/* What a process does after its clock was read is found a cycle later, so keep that gap short. */
#define FRESH_NS (125 * NS_PER_MS)

struct run_clocks *run_clocks_new(struct identity_set *scanned)
{
	size_t count = identity_set_count(scanned);
	struct run_clocks *clocks = calloc(1, sizeof(*clocks) + count * sizeof(*clocks->cpu_ns));

	if (!clocks)
		return NULL;
	atomic_init(&clocks->references, 1);
	clocks->scanned = identity_set_ref(scanned);
	if (count && scanned->cpu_ns && isotop_now_ns() - scanned->began_ns < FRESH_NS) {
		for (size_t i = 0; i < count; i++)
			atomic_init(&clocks->cpu_ns[i], scanned->cpu_ns[i]);
	}
	return clocks;
}

struct run_clocks *run_clocks_ref(struct run_clocks *clocks)
{
	if (clocks)
		reference_take(&clocks->references);
	return clocks;
}

void run_clocks_unref(struct run_clocks *clocks)
{
	if (!clocks || !reference_drop(&clocks->references))
		return;
	identity_set_unref(clocks->scanned);
	free(clocks);
}

void run_clocks_offer(struct run_clocks *clocks, size_t process, uint64_t cpu_ns)
{
	if (cpu_ns && !atomic_load_explicit(&clocks->cpu_ns[process], memory_order_relaxed))
		atomic_store_explicit(&clocks->cpu_ns[process], cpu_ns, memory_order_relaxed);
}

uint64_t run_clocks_read(struct run_clocks *clocks, const struct procfs *procfs, size_t process,
			 uint64_t last_ns)
{
	const uint64_t *sampled = clocks->scanned->cpu_ns;
	uint64_t cpu_ns = atomic_load_explicit(&clocks->cpu_ns[process], memory_order_relaxed);

	if (cpu_ns)
		return cpu_ns;
	if (last_ns && sampled && sampled[process] > last_ns)
		return sampled[process];
	if (procfs->own_namespace &&
	    clock_process_cpu(clocks->scanned->identities[process].pid, &cpu_ns) == 0)
		atomic_store_explicit(&clocks->cpu_ns[process], cpu_ns, memory_order_relaxed);
	return cpu_ns;
}
