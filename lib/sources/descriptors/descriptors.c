#include "sources/descriptors/descriptors.h"

#include "bpf/fingerprints.h"
#include "bpf/iterator.h"
#include "scan/budget.h"
#include "sources/descriptors/descriptor_reader.h"
#include "util/stagger.h"

#define NOT_LOADED INT32_MIN

struct list {
	struct isotop_reading reading;
	int64_t began_ns; /* When this pass over the table began. It can take several cycles. */
	int64_t oldest_ns;
	uint64_t fingerprint;
	uint32_t netns;
	int32_t next_fd; /* Where the budget cut the pass, or 0. */
	bool through_thread;
	bool torn; /* It ran while a pass that took several cycles was under way. */
};

/* What this cycle has learnt of one process. The annex has one for each. */
struct news {
	const struct descriptor_status *statuses;
	uint32_t status_count;
	bool unchanged;
	bool gone;
};

struct walk {
	int program; /* Negative without BPF. */
	struct fingerprints fingerprints;
	bool has_fingerprints; /* Some list has one to compare with. */
};

/* One cycle. */
struct pass {
	struct walk *walk;
	struct descriptor_reader reader;
	struct buffer fingerprints;
	struct news *news;
	int64_t max_idle_ns;
};

static int carry_over(struct descriptor_reader *reader, size_t process, int32_t from_fd,
		      int32_t below_fd)
{
	struct descriptors before = descriptors_of(reader->scan, process);

	for (size_t i = 0; i < before.device_count; i++) {
		if (before.devices[i].fd >= from_fd && before.devices[i].fd < below_fd)
			scan_add_copy(reader->scan, DESCRIPTOR_DEVICES, process,
				      &before.devices[i]);
	}
	for (size_t i = 0; i < before.count; i++) {
		if (before.rows[i].fd >= from_fd && before.rows[i].fd < below_fd &&
		    vector_append(&reader->rows, &before.rows[i]) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void keep_statuses(struct pass *pass, size_t process)
{
	const struct vector *statuses = &pass->reader.statuses;
	size_t size = statuses->count * statuses->item_size;
	void *kept = size ? arena_alloc(&scan_annex(pass->reader.scan)->arena, size) : NULL;

	pass->news[process] = (struct news){ 0 };
	if (kept)
		pass->news[process] = (struct news){ memcpy(kept, statuses->items, size),
						     (uint32_t)statuses->count };
}

static void describe(struct list *list, const struct list *before,
		     const struct descriptor_read *read)
{
	list->began_ns = before && before->next_fd ? before->began_ns : list->reading.time_ns;
	list->oldest_ns = list->began_ns;
	list->fingerprint = read->fingerprint;
	list->netns = read->netns;
	list->next_fd = read->next_fd;
	list->through_thread = read->through_thread;
	if (!read->next_fd)
		return;
	list->reading.partial = true;
	list->reading.resuming = !before || before->reading.resuming;
	if (before && before->oldest_ns)
		list->oldest_ns = before->oldest_ns;
}

static int64_t visit(struct isotop_scan *scan, size_t process, int64_t left, void *data)
{
	const struct list *before = scan_part(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_LISTS, process);
	struct descriptor_read read = { process, before ? before->next_fd : 0, left };
	bool torn = read.start_fd && (before->torn || scan_has_run(scan, process));
	struct pass *pass = data;
	struct descriptor_reader *reader = &pass->reader;

	reader->rows.count = reader->statuses.count = 0;
	scan_open_process(scan);

	int error = read.start_fd ? carry_over(reader, process, 0, read.start_fd) : 0;

	if (!error)
		error = descriptor_reader_read(reader, &read);
	if (!error && read.next_fd) {
		error = carry_over(reader, process, read.next_fd, INT32_MAX);
		isotop_scan_explain(scan, "descriptors.budget ran out inside pid %d",
				    isotop_scan_process(scan, process)->pid);
	}

	struct list *list = scan_add_part(scan, DESCRIPTOR_LISTS, process, error);

	if (list) {
		describe(list, before, &read);
		list->torn = torn;
	}
	pass->walk->has_fingerprints |= read.fingerprint != 0;
	keep_statuses(pass, process);
	pass->news[process].gone = !list && error_is_exit(error);
	scan_close_process(scan, process, reader->rows.items,
			   reader->rows.count * sizeof(struct descriptor));
	return read.count;
}

/*
 * Only a process that runs can open or close a descriptor, unless it shares its table. Others can
 * change its files, and then the BPF walk is the cheapest way to look at them again.
 */
static bool wants(struct isotop_scan *scan, size_t process, void *data)
{
	const struct list *before = scan_part(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_LISTS, process);
	int32_t pid = isotop_scan_process(scan, process)->pid;
	struct pass *pass = data;
	struct fingerprint_record seen = fingerprints_find(&pass->fingerprints, pid);
	uint64_t fingerprint = before && before->fingerprint ? seen.fingerprint : 0;

	pass->news[process].unchanged = fingerprint && fingerprint == before->fingerprint;
	if (scan_has_run_by(scan, process, seen.cpu_ns) || !before || before->next_fd ||
	    before->torn || (fingerprint && fingerprint != before->fingerprint) ||
	    isotop_now_ns() >= stagger_next_ns(pid, before->reading.time_ns, pass->max_idle_ns))
		return true;
	return !isotop_scan_keep(scan, process);
}

static int scan_descriptors(struct isotop_scan *scan, void *state)
{
	struct annex *annex = scan_annex(scan);
	struct pass pass = {
		.walk = state,
		.news = arena_alloc(&annex->arena,
				    isotop_scan_process_count(scan) * sizeof(struct news)),
		.max_idle_ns =
			isotop_scan_option_number(scan, "descriptors.max_idle_age_ms") * NS_PER_MS,
	};

	if (!pass.news)
		return -ENOMEM;
	if (pass.walk->program == NOT_LOADED || error_is_exhaustion(pass.walk->program))
		pass.walk->program = iterator_load(scan, PROGRAM_FILES);
	/* That pass visits every process, in scope or not. */
	if (pass.walk->has_fingerprints && !scan_is_scoped(scan))
		fingerprints_read(&pass.walk->fingerprints, scan, PROGRAM_FILE_FINGERPRINTS,
				  &pass.fingerprints);
	descriptor_reader_open(&pass.reader, scan, pass.walk->program);

	int error = budget_spend(
		scan, &(struct budget){
			      .option = "descriptors.budget",
			      .amount = isotop_scan_option_number(scan, "descriptors.budget"),
			      .visit = visit,
			      .wants = wants,
			      .data = &pass,
		      });

	descriptor_reader_close(&pass.reader);
	buffer_free(&pass.fingerprints);
	annex->data = pass.news;
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct walk *walk = calloc(1, sizeof(*walk));

	if (!walk)
		return -ENOMEM;
	walk->program = NOT_LOADED;
	*state = walk;
	return 0;
}

static void teardown(void *state)
{
	struct walk *walk = state;

	close_fd(&walk->program);
	fingerprints_close(&walk->fingerprints);
	free(walk);
}

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process)
{
	const struct list *list = scan_part(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_LISTS, process);
	const struct news *news = scan_annex_data(scan, SOURCE_DESCRIPTORS);
	struct descriptors found = { .reading = { .state = ISOTOP_STATE_PENDING } };

	if (list)
		found.reading = list->reading;
	found.gone = news && news[process].gone;
	if (found.reading.state != ISOTOP_STATE_KNOWN)
		return found;
	found.oldest_ns = list->oldest_ns;
	found.rows = scan_extra(scan, SOURCE_DESCRIPTORS, process, &found.count);
	found.count /= sizeof(*found.rows);
	found.devices = isotop_scan_rows(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_DEVICES, process,
					 &found.device_count);
	found.netns = list->netns;
	if (news) {
		found.statuses = news[process].statuses;
		found.status_count = news[process].status_count;
		found.unchanged = news[process].unchanged;
	}
	return found;
}

int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name)
{
	const struct list *list = scan_part(scan, SOURCE_DESCRIPTORS, DESCRIPTOR_LISTS, process);

	return descriptor_folder_open(scan, process, list && list->through_thread, name);
}

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN(list, next_fd, "", 0, ""),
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
	.flags = SOURCE_INTERNAL | SOURCE_RUNS(PROGRAM_FILES) |
		 SOURCE_RUNS(PROGRAM_FILE_FINGERPRINTS),
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/fd",
	.capabilities = "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH",
	.setup = setup,
	.scan = scan_descriptors,
	.teardown = teardown,
};
