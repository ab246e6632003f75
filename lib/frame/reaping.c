#include "frame/reaping.h"

/* How far above an orphan's family its adopter is looked for. */
#define MOST_ANCESTORS 32

struct discount {
	int32_t heir_pid;
	bool waited;
	uint64_t amounts[OWN_COUNTERS];
};

/* The parent's counter to which a child's is added. */
static enum counter inheriting(enum counter counter)
{
	return counter < IO_COUNTERS ? counter : counter + OWN_COUNTERS - IO_COUNTERS;
}

struct reaping reaping_empty(void)
{
	return (struct reaping){ .turnover = { VECTOR(struct departure), VECTOR(struct reaper) },
				 .heirs = MAP(int32_t, int32_t),
				 .discounts = VECTOR(struct discount) };
}

void reaping_free(struct reaping *reaping)
{
	vector_free(&reaping->turnover.departures);
	vector_free(&reaping->turnover.reapers);
	map_free(&reaping->heirs);
	vector_free(&reaping->discounts);
}

void reaping_begin(struct reaping *reaping)
{
	reaping->turnover.total_cpu_percent = 0;
	if (!reaping->settled)
		return;
	reaping->settled = false;
	vector_free(&reaping->turnover.departures);
	vector_free(&reaping->turnover.reapers);
}

int reaping_note_departure(struct reaping *reaping, const struct process *process)
{
	struct departure departure = { process->stat.start_ticks, process->pid,
				       process->stat.ppid };
	int32_t *heir_pid = map_insert(&reaping->heirs, &process->pid);

	if (!heir_pid)
		return -ENOMEM;
	*heir_pid = departure.ppid;
	for (enum counter own = 0; own < OWN_COUNTERS; own++) {
		departure.last[own] = process->counters[own];
		departure.counted[own] = process->baselines[own].counter;
		if (own >= IO_COUNTERS) {
			departure.last[own] += process->counters[inheriting(own)];
			departure.counted[own] += process->baselines[inheriting(own)].counter;
		}
	}
	return vector_append(&reaping->turnover.departures, &departure);
}

/*
 * This process, or if it has departed its nearest ancestor that has not. Those in between are
 * pointed straight at the result, so that a long chain is followed only once.
 */
static int32_t nearest_living(struct map *heirs, int32_t pid)
{
	int32_t living = pid;
	int32_t *next;

	/* Reused pids can make a circle, which has no heir. */
	for (size_t steps = 0; (next = map_find(heirs, &living)); steps++)
		living = steps < heirs->count ? *next : 0;
	while (pid != living && (next = map_find(heirs, &pid))) {
		pid = *next;
		*next = living;
	}
	return living;
}

/* How much an inheriting counter has grown in this interval, beyond the discounts so far. */
static uint64_t unexplained(const struct process *heir, enum counter own)
{
	uint64_t counter = heir->counters[inheriting(own)];
	const struct rate *baseline = &heir->baselines[inheriting(own)];

	return heir->has_reaped && baseline->time_ns ? counter - LEAST(baseline->counter, counter) :
						       0;
}

/* Returns whether a part of the discount is left. */
static bool apply(struct discount *discount, struct process *heir)
{
	bool any_left = false;

	for (enum counter own = 0; heir && own < OWN_COUNTERS; own++) {
		uint64_t taken = LEAST(discount->amounts[own], unexplained(heir, own));

		heir->baselines[inheriting(own)].counter += taken;
		discount->amounts[own] -= taken;
		any_left |= discount->amounts[own] > 0;
	}
	return any_left;
}

/*
 * A process whose parent ended too was reaped by that parent, or adopted by an ancestor. The count
 * of page faults, which is passed on exactly, tells which ancestor can have taken its usage.
 */
static struct process *find_adopter(const struct vector *processes, struct process *nearest,
				    const struct departure *orphan)
{
	struct process *ancestor = nearest;

	for (int steps = 0; ancestor && steps < MOST_ANCESTORS; steps++) {
		if (unexplained(ancestor, COUNTER_MINOR_FAULTS) >=
		    orphan->counted[COUNTER_MINOR_FAULTS])
			return ancestor;
		ancestor = process_find(processes, ancestor->stat.ppid);
	}
	return nearest;
}

static void settle_departures(struct reaping *reaping, const struct vector *processes, bool orphans)
{
	for (size_t i = 0; i < reaping->turnover.departures.count; i++) {
		struct departure *departure = vector_at(&reaping->turnover.departures, i);
		struct process *heir =
			process_find(processes, nearest_living(&reaping->heirs, departure->ppid));

		if (!heir || orphans != (heir->pid != departure->ppid || heir->stat.state == 'Z'))
			continue;
		if (orphans)
			heir = find_adopter(processes, heir, departure);
		departure->heir_pid = heir->pid;

		struct discount discount = { heir->pid };

		memcpy(discount.amounts, departure->counted, sizeof(discount.amounts));
		if (apply(&discount, heir))
			*(struct discount *)vector_at(&reaping->discounts,
						      reaping->discounts.count++) = discount;
	}
}

int reaping_settle(struct reaping *reaping, const struct vector *processes, bool ends_interval)
{
	struct vector *discounts = &reaping->discounts;
	size_t earlier = discounts->count;
	size_t kept = 0;

	if (vector_reserve(discounts, earlier + reaping->turnover.departures.count) < 0)
		return -ENOMEM;
	/* Those whose heir is certain come first. */
	settle_departures(reaping, processes, false);
	settle_departures(reaping, processes, true);
	for (size_t i = 0; i < discounts->count; i++) {
		struct discount discount = *(struct discount *)vector_at(discounts, i);

		discount.heir_pid = nearest_living(&reaping->heirs, discount.heir_pid);
		if (!apply(&discount, process_find(processes, discount.heir_pid)) ||
		    (ends_interval && discount.waited))
			continue;
		discount.waited |= ends_interval;
		*(struct discount *)vector_at(discounts, kept++) = discount;
	}
	discounts->count = kept;
	if (!kept)
		vector_free(discounts);
	map_free(&reaping->heirs);
	reaping->settled = true;
	return 0;
}

int reaping_note_reaper(struct reaping *reaping, struct process *process, bool advances)
{
	int64_t began_ns = process->baselines[COUNTER_CHILDREN_CPU_NS].time_ns;
	struct reaper reaper = { process->stat.start_ticks, process->pid };

	if (began_ns && (!advances || process->checked_ns - began_ns < RATE_SHORTEST_NS))
		return 0;
	for (enum counter own = 0; own < OWN_COUNTERS; own++)
		reaper.unexplained[own] = unexplained(process, own);
	process->has_reaped = false;
	return began_ns ? vector_append(&reaping->turnover.reapers, &reaper) : 0;
}
