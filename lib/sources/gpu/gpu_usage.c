/*
 * The source `gpu_usage`: the load of each GPU that `gpu_memory` has listed, and each process's.
 *
 * DRM drivers count time for each client and engine, and forget a client when it is closed. NVML
 * counts no time, and gives samples in percent. So a process's percent is the sum of its engines'
 * rates and its samples, and its time is that percent added up over the cycles, or what its open
 * clients have counted if that is more.
 */

#include "model/snapshot.h"
#include "os/clock.h"
#include "scan/rate_table.h"
#include "sources/descriptors/descriptors.h"
#include "sources/gpu/drm.h"
#include "sources/gpu/engines.h"
#include "sources/gpu/nvidia_usage.h"
#include "util/rate.h"
#include "util/text.h"

enum { PROCESS_PARTS, LOAD_PARTS };

struct usage_state {
	void *rates;
	/* Only a scan that has entered "NVML" touches these two. */
	struct nvml nvml;
	uint64_t sampled_us;
};

struct usage_scan {
	struct rate_round rates;
	struct nvidia_usage nvidia;
	bool has_drm;
	bool has_nvidia;
};

/* What one process's engines and samples add up to. */
struct tally {
	struct rate_round *rates;
	const struct isotop_identity *identity;
	int64_t time_ns;
	double percent;
	double seconds;
	bool measured; /* Some rate is known. */
	bool waiting;  /* Some rate is pending. */
};

static int add_engine(struct tally *tally, const struct drm_client *client,
		      struct engine_time *engine)
{
	const uint64_t key[] = { (uint64_t)tally->identity->pid, tally->identity->start_ticks,
				 client->device, client->id, engine->name };
	double busy = 0;
	double elapsed = 0;
	uint8_t state = ISOTOP_STATE_OFF;
	const struct rated_counter counters[] = { { &engine->busy, &busy, &state },
						  { &engine->elapsed, &elapsed, &state } };
	int error = rate_round_update(tally->rates, key, sizeof(key), tally->time_ns, counters,
				      COUNT_OF(counters));

	if (!engine->in_cycles) {
		elapsed = NS_PER_SECOND;
		tally->seconds += (double)engine->busy / NS_PER_SECOND;
	}
	tally->measured |= state == ISOTOP_STATE_KNOWN;
	tally->waiting |= state != ISOTOP_STATE_KNOWN;
	if (state == ISOTOP_STATE_KNOWN && elapsed > 0)
		tally->percent += 100 * busy / elapsed;
	return error;
}

static int add_client(const char *fdinfo, const struct drm_client *client, void *data)
{
	const char *driver = text_find_key(fdinfo, "drm-driver");
	struct engine_time engine;
	/* amdgpu lists only the engines that a client has used. Elsewhere, none means no count. */
	int error = driver && text_skip(&driver, "amdgpu") ? 0 : -EOPNOTSUPP;

	for (const char *line = fdinfo;
	     error != -ENOMEM && engine_time_next(fdinfo, &line, &engine);)
		error = add_engine(data, client, &engine);
	return error;
}

static void describe_use(const struct tally *tally, const struct isotop_gpu_usage *last,
			 struct isotop_gpu_usage *part)
{
	int64_t elapsed_ns = last ? tally->time_ns - last->reading.time_ns : 0;

	part->reading.time_ns = tally->time_ns;
	part->gpu_percent = tally->percent;
	part->gpu_rate_state =
		tally->waiting && !tally->measured ? ISOTOP_STATE_PENDING : ISOTOP_STATE_KNOWN;
	part->gpu_seconds = last ? last->gpu_seconds : 0;
	/* So soon the rates only repeat, and the next ones will cover this time too. */
	if (last && elapsed_ns < RATE_SHORTEST_NS)
		part->reading.time_ns = last->reading.time_ns;
	else
		part->gpu_seconds += tally->percent / 100 * seconds_from_ns(elapsed_ns);
	part->gpu_seconds = GREATEST(part->gpu_seconds, tally->seconds);
}

static int add_process_part(struct usage_scan *usage, size_t process)
{
	struct isotop_scan *scan = usage->rates.scan;
	struct descriptors list = descriptors_of(scan, process);
	const struct isotop_gpu_usage *last =
		scan_part(scan, ISOTOP_SOURCE_GPU_USAGE, PROCESS_PARTS, process);
	struct tally tally = { &usage->rates, isotop_scan_process(scan, process), isotop_now_ns() };
	/* The driver can hide processes that the proc root of another pid namespace shows. */
	enum isotop_state nvidia_gap = usage->has_nvidia && !usage->nvidia.gap &&
						       !scan_procfs(scan)->own_namespace &&
						       usage->nvidia.percents[process] == 0 ?
					       ISOTOP_STATE_UNREADABLE :
					       usage->nvidia.gap;
	enum isotop_state gap = ISOTOP_STATE_OFF;
	int error = usage->has_drm ? drm_visit_clients(scan, process, add_client, &tally, &gap) : 0;

	if (error)
		return error;
	if (last && last->reading.state != ISOTOP_STATE_KNOWN)
		last = NULL;
	/* Samples from before a process was first seen may be those of its pid's last owner. */
	if (usage->nvidia.percents[process] > 0) {
		tally.percent += last ? usage->nvidia.percents[process] : 0;
		*(last ? &tally.measured : &tally.waiting) = true;
	}
	if (nvidia_gap && nvidia_is_client(scan, process))
		gap = nvidia_gap;
	if ((usage->has_drm || nvidia_gap) && list.reading.state != ISOTOP_STATE_KNOWN)
		gap = list.reading.state;

	struct isotop_gpu_usage *part = isotop_scan_add(scan, PROCESS_PARTS, process);

	if (!part)
		return -ENOMEM;
	describe_use(&tally, last, part);
	/* The time that it has gathered outlasts a GPU's sleep. */
	if (gap && !tally.measured && !tally.waiting) {
		part->gpu_rate_state = gap;
		if (part->gpu_seconds == 0)
			part->reading.state = gap;
	}
	part->reading.partial = part->reading.state == ISOTOP_STATE_KNOWN &&
				(gap || (tally.measured && tally.waiting) ||
				 (usage->has_drm && list.reading.partial));
	return 0;
}

/* The driver takes a few samples a second, so a shorter stretch could miss a busy process. */
static void advance_samples(struct usage_state *state, struct nvidia_usage *nvidia)
{
	uint64_t now_us = (uint64_t)(clock_unix_seconds() * 1e6);
	uint64_t second_ago_us = now_us - 1000000;

	nvidia->since_us =
		state->sampled_us ? LEAST(state->sampled_us, second_ago_us) : second_ago_us;
	state->sampled_us = now_us;
}

static int add_load_parts(struct usage_scan *usage, struct usage_state *state)
{
	struct isotop_scan *scan = usage->rates.scan;
	size_t count = 0;
	const struct isotop_gpu *gpus = isotop_scan_rows(scan, ISOTOP_SOURCE_GPU_MEMORY, GPU_ROWS,
							 ISOTOP_NO_PROCESS, &count);
	unsigned nvidia_count = 0;
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		struct isotop_gpu_load *load = isotop_scan_add(scan, LOAD_PARTS, ISOTOP_NO_PROCESS);
		bool is_nvidia = strcmp(gpus[i].driver, "nvidia") == 0;

		if (!load)
			return -ENOMEM;
		load->busy_state = load->temperature_state = load->power_state =
			ISOTOP_STATE_UNREADABLE;
		usage->has_drm |= !is_nvidia;
		usage->has_nvidia |= is_nvidia;
		if (!is_nvidia) {
			error = drm_read_load(scan, &gpus[i], load);
		} else if (!gpus[i].suspended && scan_enter_shared(scan, "NVML")) {
			if (!usage->nvidia.since_us)
				advance_samples(state, &usage->nvidia);
			error = nvidia_read_usage(&usage->nvidia, &gpus[i], nvidia_count, load);
			isotop_scan_leave(scan);
		} else if (!gpus[i].suspended) {
			usage->nvidia.gap = ISOTOP_STATE_UNREADABLE;
		}
		nvidia_count += is_nvidia;
	}
	return error;
}

static int scan_gpu_usage(struct isotop_scan *scan, void *data)
{
	struct usage_state *state = data;
	size_t count = isotop_scan_process_count(scan);
	CLEANUP(free_pointer) double *percents = calloc(count + 1, sizeof(*percents));
	struct usage_scan usage = { rate_round_begin(scan, state->rates),
				    { scan, &state->nvml, 0, percents } };
	int error = percents ? add_load_parts(&usage, state) : -ENOMEM;

	for (size_t i = 0; !error && i < count && !isotop_scan_cancelled(scan); i++)
		error = add_process_part(&usage, i);
	rate_round_end(&usage.rates);
	return error;
}

static int setup(struct isotop_scan *scan, void **data)
{
	struct usage_state *state = calloc(1, sizeof(*state));

	if (!state || rate_table_setup(scan, &state->rates) < 0) {
		free(state);
		return -ENOMEM;
	}
	*data = state;
	return 0;
}

static void teardown(void *data)
{
	struct usage_state *state = data;

	nvml_close(&state->nvml);
	rate_table_teardown(state->rates);
	free(state);
}

const struct isotop_gpu_usage *isotop_snapshot_gpu_usage(const struct isotop_snapshot *snapshot,
							 size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_GPU_USAGE, PROCESS_PARTS, process);
}

const struct isotop_gpu_load *isotop_snapshot_gpu_load(const struct isotop_snapshot *snapshot,
						       size_t gpu)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_GPU_USAGE, LOAD_PARTS, gpu);
}

static const struct isotop_column process_columns[] = {
	ISOTOP_COLUMN_IN(isotop_gpu_usage, gpu_rate, gpu_percent, "percent", ISOTOP_AMOUNT,
			 "Of one engine of a GPU, since the cycle before"),
	ISOTOP_COLUMN(isotop_gpu_usage, gpu_seconds, "seconds", ISOTOP_COUNTER,
		      "Time that it has kept the engines of GPUs busy"),
	{ 0 },
};

static const struct isotop_column load_columns[] = {
	ISOTOP_COLUMN_IN(isotop_gpu_load, busy, busy_percent, "percent", 0,
			 "How busy it is, as its driver measures that"),
	ISOTOP_COLUMN_IN(isotop_gpu_load, temperature, temperature_celsius, "celsius", 0,
			 "Its temperature"),
	ISOTOP_COLUMN_IN(isotop_gpu_load, power, power_watts, "watts", ISOTOP_AMOUNT,
			 "The power that it draws"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[PROCESS_PARTS] = { .extends = "processes",
			    .columns = process_columns,
			    .row_size = sizeof(struct isotop_gpu_usage) },
	[LOAD_PARTS] = { .extends = "gpus",
			 .columns = load_columns,
			 .row_size = sizeof(struct isotop_gpu_load) },
	{ 0 },
};

const struct isotop_source gpu_usage_source = {
	.name = "gpu_usage",
	.description = "How busy each GPU is, and how busy each process keeps them",
	.bit = ISOTOP_SOURCE_GPU_USAGE,
	.needs = ISOTOP_SOURCE_GPU_MEMORY | SOURCE_DESCRIPTORS,
	.tables = tables,
	.setup = setup,
	.scan = scan_gpu_usage,
	.teardown = teardown,
};
