#include "sources/descriptors/descriptors.h"

#include "bpf/fingerprints.h"
#include "scan/scan_feature.h"
#include "sources/descriptors/descriptor_reader.h"
#include "util/text.h"

/* The walk's part. Nothing publishes it, but its state and its dates pass to the dependants. */
struct list {
	struct isotop_reading reading;
	uint64_t fd_count;
};

/* The private state of a process. Its items are its descriptors. */
struct list_state {
	int64_t began_ns; /* When this pass over the table began. It can take several cycles. */
	int64_t oldest_ns;
	uint32_t netns;
	int16_t netns_error;
	uint16_t through_thread;
};

/* The notes of a process that was read in this cycle. */
struct list_notes {
	size_t count;
	struct descriptor_status statuses[];
};

struct walk {
	struct feature_slot files;
	struct feature_slot fingerprints;
	atomic_bool has_fingerprints; /* Some list has one to compare with. */
};

/* One cycle. */
struct pass {
	struct walk *walk;
	struct descriptor_reader reader;
	struct buffer fingerprints;
};

static void note_statuses(struct visit *visit, const struct vector *statuses)
{
	size_t size = statuses->count * statuses->item_size;
	struct list_notes *notes =
		size ? arena_alloc(visit_note_arena(visit), sizeof(*notes) + size) : NULL;

	if (!notes)
		return;
	notes->count = statuses->count;
	memcpy(notes->statuses, statuses->items, size);
	visit->notes = notes;
}

static int read_netns(struct visit *visit, struct list_state *state)
{
	int error = file_read_link(visit->procfs->fd, proc_path(visit->pid, "ns/net").text,
				   &visit->text);

	/* Its main thread may have ended. */
	if (error == -ENOENT && state->through_thread) {
		CLEANUP(close_fd) int thread = procfs_open_other_thread(visit->procfs, visit->pid);

		error = thread < 0 ? thread : file_read_link(thread, "ns/net", &visit->text);
	}

	const char *cursor = buffer_text(&visit->text);
	uint64_t netns = 0;

	if (!error && !(text_skip(&cursor, "net:[") && text_unsigned(&cursor, &netns)))
		error = -EBADMSG;
	state->netns = (uint32_t)netns;
	state->netns_error = (int16_t)error;
	return error_is_exhaustion(error) ? error : 0;
}

static int read_process(struct visit *visit)
{
	struct pass *pass = visit->data;
	struct list_state *state = visit->state;
	struct descriptor_read read = { visit };
	struct list *list = visit_part(visit);

	if (!list)
		return -ENOMEM;
	if (visit->start_key)
		visit_keep(visit, 0, visit->start_key - 1);
	else
		state->began_ns = list->reading.time_ns;

	int error = descriptor_reader_read(&pass->reader, &read);

	if (visit->cut_key)
		visit_keep(visit, visit->cut_key, INT32_MAX);
	if (!visit->cut_key || !state->oldest_ns)
		state->oldest_ns = state->began_ns;
	list->fd_count = visit->items.count;
	visit->fingerprint = error || visit->start_key || visit->cut_key ? 0 : read.fingerprint;
	if (visit->fingerprint)
		pass->walk->has_fingerprints = true;
	note_statuses(visit, &pass->reader.statuses);
	state->through_thread = read.through_thread;
	state->netns = read.netns;
	state->netns_error = 0;
	return !state->netns && read_netns(visit, state) < 0 ? state->netns_error : error;
}

static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *pass)
{
	return fingerprints_find(&((struct pass *)pass)->fingerprints,
				 isotop_scan_process(scan, process)->pid)
		.fingerprint;
}

/*
 * Only a process that runs can open or close a descriptor, unless it shares its table. Others can
 * change its files, and then the BPF walk is the cheapest way to look at them again.
 */
static const struct driver driver = {
	.invalidated_by = CHANGE_RAN | CHANGE_FINGERPRINT,
	.max_age_option = "descriptors.max_idle_age_ms",
	.budget = "descriptors.budget",
	.state_size = sizeof(struct list_state),
	.item_size = sizeof(struct descriptor),
	.keyed_table = DESCRIPTOR_DEVICES,
	.key_offset = offsetof(struct device_descriptor, fd),
	.fingerprint = find_fingerprint,
	.read = read_process,
};

static int scan_descriptors(struct isotop_scan *scan, void *state)
{
	struct pass pass = { .walk = state };

	/* That pass visits every process, in scope or not. */
	if (pass.walk->has_fingerprints && !scan_is_scoped(scan))
		fingerprints_read(
			scan_feature(scan, FEATURE_FILE_FINGERPRINTS, &pass.walk->fingerprints),
			&pass.fingerprints);
	descriptor_reader_open(&pass.reader, scan,
			       scan_feature(scan, FEATURE_FILES, &pass.walk->files));

	int error = driver_run(scan, &driver, &pass);

	descriptor_reader_close(&pass.reader);
	buffer_free(&pass.fingerprints);
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct walk *walk = calloc(1, sizeof(*walk));

	if (!walk)
		return -ENOMEM;
	*state = walk;
	return 0;
}

static void teardown(void *state)
{
	struct walk *walk = state;

	feature_slot_close(&walk->files);
	feature_slot_close(&walk->fingerprints);
	free(walk);
}

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process)
{
	struct driven walked = driver_find(scan, SOURCE_DESCRIPTORS, process);
	const struct list_state *state = walked.state;
	const struct list_notes *notes = walked.notes;
	struct descriptors found = { .reading.state = ISOTOP_STATE_PENDING, .gone = walked.gone };

	if (!walked.part)
		return found;
	found.reading = *(const struct isotop_reading *)walked.part;
	found.reading.time_ns = walked.read_ns;
	found.netns = state ? state->netns : 0;
	found.netns_error = state ? state->netns_error : -ETIMEDOUT;
	if (found.reading.state != ISOTOP_STATE_KNOWN || !state)
		return found;
	found.oldest_ns = state->oldest_ns;
	found.rows = walked.items;
	found.count = walked.item_count;
	found.devices = driver_rows(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_DEVICES, process,
				    &found.device_count);
	found.statuses = notes ? notes->statuses : NULL;
	found.status_count = notes ? notes->count : 0;
	found.fingerprint = walked.fingerprint;
	return found;
}

int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name)
{
	const struct list_state *state = driver_find(scan, SOURCE_DESCRIPTORS, process).state;

	return descriptor_folder_open(scan, process, state && state->through_thread, name);
}

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN(list, fd_count, "", 0, ""),
	{ 0 },
};

static const struct isotop_column device_columns[] = {
	ISOTOP_COLUMN(device_descriptor, path, "", 0, ""),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[DESCRIPTOR_LISTS] = { .extends = "processes",
			       .columns = list_columns,
			       .row_size = sizeof(struct list),
			       .flags = ISOTOP_TABLE_HIDDEN },
	[DESCRIPTOR_DEVICES] = { .name = "device_descriptors",
				 .columns = device_columns,
				 .row_size = sizeof(struct device_descriptor),
				 .flags = ISOTOP_TABLE_HIDDEN },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "descriptors.budget",
	  .default_value = "65536",
	  .description = "The most descriptors to read in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ .name = "descriptors.max_idle_age_ms",
	  .default_value = "30000",
	  .description = "How long the list of descriptors of a process that has not run is reused",
	  .maximum = 86400000 },
	{ 0 },
};

const struct isotop_source descriptors_source = {
	.name = "descriptors",
	.bit = SOURCE_DESCRIPTORS,
	.flags = SOURCE_INTERNAL | SOURCE_RUNS(FEATURE_FILES) |
		 SOURCE_RUNS(FEATURE_FILE_FINGERPRINTS),
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/fd",
	.capabilities = "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH",
	.setup = setup,
	.scan = scan_descriptors,
	.teardown = teardown,
};
