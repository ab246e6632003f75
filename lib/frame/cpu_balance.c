#include "frame/cpu_balance.h"

#include "frame/kernel_stat.h"
#include "frame/turnover.h"

/* Time that the host stole is in no process's clock, and so is left out. */
static enum isotop_state sum_busy_ticks(const struct kernel_stat *kernel, uint64_t *busy)
{
	uint64_t idle = 0;

	*busy = 0;
	for (size_t i = 0; i < kernel->cpus.count; i++) {
		const struct cpu_ticks *cpu = vector_at(&kernel->cpus, i);

		if (!cpu->valid)
			return ISOTOP_STATE_UNREADABLE;
		*busy += cpu->ticks[CPU_USER] + cpu->ticks[CPU_NICE] + cpu->ticks[CPU_SYSTEM] +
			 cpu->ticks[CPU_IRQ] + cpu->ticks[CPU_SOFTIRQ];
		idle += cpu->ticks[CPU_IDLE];
	}
	if (!kernel->cpus.count && kernel->boot_time_state == ISOTOP_STATE_UNREADABLE)
		return ISOTOP_STATE_UNREADABLE;
	/* An emulated kernel that keeps no times writes zeros. */
	return *busy || idle ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
}

void cpu_balance_describe(struct cpu_balance *balance, const struct isotop_scan *scan,
			  struct isotop_system *row)
{
	const struct sample *sample = scan_sample(scan);
	size_t cpu_count = sample->kernel->cpus.count;
	uint64_t busy;
	double per_second;

	row->cpu_rate_state = sum_busy_ticks(sample->kernel, &busy);
	/* A CPU that comes or goes takes its counters with it. */
	if (row->cpu_rate_state != ISOTOP_STATE_KNOWN || cpu_count != balance->cpu_count)
		*balance = (struct cpu_balance){ .cpu_count = cpu_count };
	if (row->cpu_rate_state != ISOTOP_STATE_KNOWN)
		return;

	struct rate next = balance->busy_ticks;

	row->cpu_rate_state = rate_update(&next, busy, row->reading.time_ns, &per_second);
	if (sample->advances || row->cpu_rate_state != ISOTOP_STATE_KNOWN)
		balance->busy_ticks = next;
	if (row->cpu_rate_state != ISOTOP_STATE_KNOWN)
		return;

	/* The machine's time is sampled at ticks, so it can be a little off either way. */
	double percent = 100 * per_second * procfs_seconds(scan_procfs(scan), 1);

	row->cpu_busy_percent = LEAST(percent, 100.0 * (double)cpu_count);
	percent = row->cpu_busy_percent - sample->turnover->total_cpu_percent;
	row->cpu_unattributed_percent = GREATEST(percent, 0);
}
