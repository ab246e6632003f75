#include "sources/descriptors/descriptors.h"

#include <isotop/sockets.h>

#include "os/privilege.h"
#include "scan/presumption.h"
#include "scan/scan_fingerprints.h"
#include "sources/descriptors/descriptor_reader.h"
#include "util/map.h"
#include "util/text.h"

/* A wrong presumption costs a second dump of all sockets, which is not worth risking for fewer. */
#define SOCKETS_WORTH_PRESUMING 64
/* So many lists in a row must have repeated the sockets. Each wrong presumption doubles that. */
#define MOST_DOUBLINGS 6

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
	uint16_t through_thread : 1;
	uint16_t presumes_sockets : 1;
	uint16_t steady_lists : 11; /* How many in a row have had the sockets of the list before. */
	uint16_t doublings : 3;
};

/* The notes of a process. Statuses follow if it was read in this cycle, and otherwise sizes. */
struct list_notes {
	uint64_t sizes_hash;
	uint32_t status_count;
	uint32_t size_count;
};

struct walk {
	struct feature_slot files;
	struct feature_slot fingerprints;
	atomic_bool has_fingerprints; /* Some list has one to compare with. */
};

/* One cycle. */
struct pass {
	struct walk *walk;
	struct descriptor_reader readers[2]; /* The second is for a helper. */
	struct fingerprints fingerprints;
	bool can_ask_for_sizes; /* Whether statx can stand in for sizes that are left out. */
};

static struct list_notes *new_notes(struct arena *arena, struct list_notes head, const void *items,
				    size_t size)
{
	struct list_notes *notes = arena_alloc(arena, sizeof(*notes) + size);

	if (notes) {
		*notes = head;
		memcpy(notes + 1, items, size);
	}
	return notes;
}

static void note_statuses(struct visit *visit, const struct vector *statuses, uint64_t sizes_hash)
{
	const struct list_notes head = { sizes_hash, (uint32_t)statuses->count };

	if (statuses->count)
		visit->notes = new_notes(visit_note_arena(visit), head, statuses->items,
					 statuses->count * statuses->item_size);
}

static const struct fingerprint_record *find_record(const struct isotop_scan *scan, size_t process,
						    const struct pass *pass)
{
	return fingerprints_find(&pass->fingerprints, isotop_scan_process(scan, process)->pid);
}

/*
 * The sizes are for a process that has run, or whose files have changed. They take much room, so
 * the others' are left out. If they are missed after all, the kernel is asked for them.
 */
static const void *note_sizes(struct isotop_scan *scan, size_t process, struct arena *arena,
			      uint16_t *memo, void *data)
{
	const struct pass *pass = data;
	const struct fingerprint_record *record = find_record(scan, process, pass);
	const struct file_size *sizes = fingerprint_sizes(record);
	uint16_t last_memo = *memo;
	uint64_t hash = 0;

	if (!record->size_count)
		return NULL;
	for (size_t i = 0; i < record->size_count; i++)
		hash += hash_bytes(&sizes[i], sizeof(*sizes));
	*memo = (uint16_t)hash_on(hash, record->cpu_ns);

	uint32_t count = pass->can_ask_for_sizes && record->cpu_ns && *memo == last_memo ?
				 0 :
				 record->size_count;

	return new_notes(arena, (struct list_notes){ hash, .size_count = count }, sizes,
			 count * sizeof(*sizes));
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

/* Whether the visit has found many sockets, and the same as last time. */
static bool repeats_sockets(const struct visit *visit)
{
	const struct descriptor *rows = visit->items.items;
	size_t sockets = 0;
	size_t count;
	const struct descriptor *last = visit_last_items(visit, &count);

	if (count != visit->items.count || visit->start_key || visit->cut_key)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (rows[i].kind != DESCRIPTOR_SOCKET && last[i].kind != DESCRIPTOR_SOCKET)
			continue;
		if (rows[i].kind != last[i].kind || rows[i].fd != last[i].fd ||
		    rows[i].inode != last[i].inode)
			return false;
		sockets++;
	}
	return sockets >= SOCKETS_WORTH_PRESUMING;
}

/* Without BPF, most of the walk would go into the links of connections that stay open. */
static bool may_presume_sockets(const struct visit *visit, const struct pass *pass)
{
	const struct list_state *state = visit->state;

	return !pass->readers->program && state->steady_lists >> state->doublings &&
	       (visit->changes & (CHANGE_RAN | CHANGE_AGE)) == CHANGE_RAN &&
	       scan_will_be_checked_by(visit->scan, ISOTOP_SOURCE_SOCKETS);
}

static void note_steadiness(struct visit *visit, bool presumed)
{
	struct list_state *state = visit->state;

	if (repeats_sockets(visit)) {
		state->steady_lists += state->steady_lists >> MOST_DOUBLINGS == 0;
	} else {
		state->doublings += state->presumes_sockets && state->doublings < MOST_DOUBLINGS;
		state->steady_lists = 0;
	}
	/* That makes the process due if the presumption is refuted. */
	state->presumes_sockets = presumed;
	visit->again = presumed;
}

static int read_process(struct visit *visit)
{
	struct pass *pass = visit->data;
	struct list_state *state = visit->state;
	struct descriptor_reader *reader = &pass->readers[visit->by_helper];
	struct descriptor_read read = { visit, may_presume_sockets(visit, pass) };

	if (visit->start_key)
		visit_keep(visit, 0, visit->start_key - 1);
	else
		state->began_ns = isotop_now_ns();

	int error = descriptor_reader_read(reader, &read);
	struct list *list = visit_part(visit);

	if (!list)
		return -ENOMEM;
	note_steadiness(visit, !error && read.presumes_sockets);
	if (visit->cut_key)
		visit_keep(visit, visit->cut_key, INT32_MAX);
	if (!visit->cut_key || !state->oldest_ns)
		state->oldest_ns = state->began_ns;
	list->fd_count = visit->items.count;
	visit->fingerprint = error || visit->start_key || visit->cut_key ? 0 : read.fingerprint;
	if (visit->fingerprint)
		pass->walk->has_fingerprints = true;
	note_statuses(visit, &reader->statuses, read.sizes_hash);
	state->through_thread = read.through_thread;
	state->netns = read.netns;
	state->netns_error = 0;
	return !state->netns && read_netns(visit, state) < 0 ? state->netns_error : error;
}

static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *pass)
{
	return find_record(scan, process, pass)->fingerprint;
}

static int scan_descriptors(struct isotop_scan *scan, void *state)
{
	struct pass pass = { .walk = state, .can_ask_for_sizes = privilege_opens_all_processes() };

	if (pass.walk->has_fingerprints)
		scan_read_fingerprints(scan, FEATURE_FILE_FINGERPRINTS, &pass.walk->fingerprints,
				       &pass.fingerprints);

	const struct feature *program = scan_feature(scan, FEATURE_FILES, &pass.walk->files);
	/*
	 * Only a process that runs can open or close a descriptor, unless it shares its table. The
	 * fingerprint shows whether it has, and also whether others have renamed or deleted its
	 * files.
	 */
	const struct driver driver = {
		.invalidated_by = CHANGE_RAN | CHANGE_FINGERPRINT,
		.max_age_option = "descriptors.max_idle_age_ms",
		.budget = "descriptors.budget",
		/* The program has one reader at a time. */
		.takes_helper = !program,
		.state_size = sizeof(struct list_state),
		.item_size = sizeof(struct descriptor),
		.keyed_table = DESCRIPTOR_DEVICES,
		.key_offset = offsetof(struct device_descriptor, fd),
		.fingerprint = find_fingerprint,
		.fingerprint_covers_runs = true,
		.note = note_sizes,
		.read = read_process,
	};

	descriptor_reader_open(&pass.readers[0], scan, program);
	descriptor_reader_open(&pass.readers[1], scan, NULL);

	int error = driver_run(scan, &driver, &pass);

	descriptor_reader_close(&pass.readers[0]);
	descriptor_reader_close(&pass.readers[1]);
	fingerprints_free(&pass.fingerprints);
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	*state = calloc(1, sizeof(struct walk));
	return *state ? 0 : -ENOMEM;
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
	found.presumes_sockets = state->presumes_sockets;
	found.rows = walked.items;
	found.count = walked.item_count;
	found.devices = driver_rows(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_DEVICES, process,
				    &found.device_count);
	found.fingerprint = walked.fingerprint;
	if (!notes)
		return found;
	found.statuses = notes->status_count ? (const void *)(notes + 1) : NULL;
	found.status_count = notes->status_count;
	found.sizes = notes->size_count ? (const void *)(notes + 1) : NULL;
	found.size_count = notes->size_count;
	if (found.fingerprint)
		found.fingerprint += notes->sizes_hash;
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
	  .description = "How long a list of descriptors that shows no sign of change is reused",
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
