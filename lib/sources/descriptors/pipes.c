/* The source `pipes`: the ends of pipes and FIFOs, and their readers paired with their writers. */
#include <isotop/pipes.h>

#include "model/snapshot.h"
#include "os/path_status.h"
#include "sources/descriptors/inspection.h"
#include "sources/descriptors/open_files.h"

enum { ENDS, PARTS, PIPES };

/* A row of the hidden table, from which the pairs are made. It is not published. */
struct end {
	struct isotop_reading reading;
	uint64_t inode;
	const char *path; /* Of a FIFO. */
	uint32_t device;  /* Likewise. */
	int32_t fd;
	uint32_t access;
	uint8_t path_state;
};

struct holder {
	uint32_t inode; /* Its low bits, as sorting is much faster with them at hand. */
	uint32_t process;
	const struct end *end;
};

struct pairing {
	struct isotop_scan *scan;
	struct vector holders;
	struct vector readers; /* Of the pipe in hand. */
	struct vector writers;
	size_t most_holders;
	size_t rows_left;
};

static bool may_be_pipe(const struct descriptor *descriptor, void *data)
{
	return descriptor->kind == DESCRIPTOR_PIPE || descriptor->kind == DESCRIPTOR_PATH;
}

static bool is_regular_file(const struct inspection *inspection, int32_t fd)
{
	return open_files_find(inspection->visit->scan, inspection->visit->process,
			       &inspection->list, fd) != NULL;
}

/* A pipe's inode and direction must be read together: both by the walk, or else both now. */
static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	const struct descriptor_status *seen = inspection->seen;
	bool is_pipe = descriptor->kind == DESCRIPTOR_PIPE;

	if (seen && seen->mode ? !S_ISFIFO(seen->mode) :
				 !is_pipe && is_regular_file(inspection, descriptor->fd))
		return 0;

	struct statx status = { .stx_mode = S_IFIFO, .stx_ino = descriptor->inode };
	uint16_t access = is_pipe || (seen && seen->mode) ? descriptor->access : 0;
	int error = is_pipe && access ? 0 : inspection_stat(inspection, descriptor->fd, &status);

	if (!error && !access && S_ISFIFO(status.stx_mode))
		error = inspection_access(inspection, descriptor->fd, &access);
	if (error || !access)
		return error;

	struct end *end = visit_add(inspection->visit, descriptor->fd);

	if (!end)
		return -ENOMEM;
	if (is_pipe && descriptor->access)
		end->reading.time_ns = inspection->list.oldest_ns;
	end->inode = status.stx_ino;
	end->device = is_pipe ? 0 : status_device(&status);
	end->access = access;
	end->path_state = ISOTOP_STATE_NONE;
	if (is_pipe)
		return 0;
	error = inspection_path(inspection, end->fd, &status, &end->path, &end->path_state);
	return LEAST(error, 0);
}

static int read_process(struct visit *visit)
{
	int error = inspection_run(&(struct inspection){ visit, may_be_pipe, examine });

	if (!error)
		((struct isotop_pipe_ends *)visit_part(visit))->pipe_ends =
			(uint32_t)visit->rows.count;
	return error;
}

static int compare_pipes(const struct holder *a, const struct holder *b)
{
	int order = COMPARE(a->inode, b->inode);

	if (!order)
		order = COMPARE(a->end->inode, b->end->inode);
	return order ? order : COMPARE(a->end->device, b->end->device);
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left;
	const struct holder *b = right;
	int order = compare_pipes(a, b);

	if (!order)
		order = COMPARE(a->process, b->process);
	return order ? order : COMPARE(a->end->fd, b->end->fd);
}

static int list_holders(struct pairing *pairing)
{
	for (size_t i = 0; i < isotop_scan_process_count(pairing->scan); i++) {
		size_t count;
		const struct end *ends =
			driver_rows(pairing->scan, ISOTOP_SOURCE_PIPES, ENDS, i, &count);

		if (count && !driver_amend(pairing->scan, i))
			return -ENOMEM;
		for (size_t j = 0; j < count; j++) {
			const struct holder holder = { (uint32_t)ends[j].inode, (uint32_t)i,
						       &ends[j] };

			if (vector_append(&pairing->holders, &holder) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

/* A process counts once on each side, however many descriptors it has there. */
static int add_to_side(struct vector *side, const struct holder *holder)
{
	const struct holder *last = side->count ? vector_at(side, side->count - 1) : NULL;

	return last && last->process == holder->process ? 0 : vector_append(side, holder);
}

static int add_row(struct isotop_scan *scan, const struct holder *reader,
		   const struct holder *writer, bool crowded)
{
	const struct isotop_identity *peer = isotop_scan_process(scan, writer->process);
	struct isotop_pipe *row = isotop_scan_add(scan, PIPES, reader->process);

	if (!row)
		return -ENOMEM;
	row->reading.time_ns = LEAST(reader->end->reading.time_ns, writer->end->reading.time_ns);
	row->reading.partial = crowded;
	row->peer_pid = peer->pid;
	row->peer_start_ticks = peer->start_ticks;
	row->inode = reader->end->inode;
	row->fd = reader->end->fd;
	row->peer_fd = writer->end->fd;
	row->path = reader->end->path;
	row->path_state = reader->end->path_state;
	return 0;
}

static int pair_sides(struct pairing *pairing)
{
	struct isotop_scan *scan = pairing->scan;
	size_t readers = LEAST(pairing->readers.count, pairing->most_holders);
	size_t writers = LEAST(pairing->writers.count, pairing->most_holders);
	bool crowded = readers * writers < pairing->readers.count * pairing->writers.count;
	int error = 0;

	if (crowded)
		isotop_scan_explain(scan,
				    "a pipe has more readers or writers than pipes.per_pipe (%zu)",
				    pairing->most_holders);
	for (size_t i = 0; !error && i < pairing->readers.count; i++) {
		const struct holder *reader = vector_at(&pairing->readers, i);
		size_t count = i < readers ? LEAST(writers, pairing->rows_left) : 0;

		if (i < readers && count < writers)
			isotop_scan_explain(scan, "there are more pairs than pipes.max_rows");
		if (count < pairing->writers.count)
			((struct isotop_reading *)driver_amend(scan, reader->process))->partial =
				true;
		for (size_t j = 0; !error && j < count; j++)
			error = add_row(scan, reader, vector_at(&pairing->writers, j), crowded);
		pairing->rows_left -= count;
	}
	pairing->readers.count = pairing->writers.count = 0;
	return error;
}

static int pair_all(struct pairing *pairing)
{
	struct vector spare = VECTOR(struct holder);
	int error = vector_sort_by_id(&pairing->holders, &spare);

	vector_free(&spare);
	/* That leaves only FIFOs of different devices, or with long numbers, out of order. */
	vector_sort(&pairing->holders, compare_holders);
	for (size_t i = 0; !error && i < pairing->holders.count; i++) {
		const struct holder *holder = vector_at(&pairing->holders, i);

		if (holder->end->access & S_IRUSR)
			error = add_to_side(&pairing->readers, holder);
		if (!error && (holder->end->access & S_IWUSR))
			error = add_to_side(&pairing->writers, holder);
		if (!error &&
		    (i + 1 == pairing->holders.count || compare_pipes(holder, holder + 1)))
			error = pair_sides(pairing);
	}
	return error;
}

static void pairing_free(struct pairing *pairing)
{
	vector_free(&pairing->holders);
	vector_free(&pairing->readers);
	vector_free(&pairing->writers);
}

static int make_pairs(struct isotop_scan *scan, void *data)
{
	CLEANUP(pairing_free)
	struct pairing pairing = {
		.scan = scan,
		.holders = VECTOR(struct holder),
		.readers = VECTOR(struct holder),
		.writers = VECTOR(struct holder),
		.most_holders = (size_t)isotop_scan_option_number(scan, "pipes.per_pipe"),
		.rows_left = (size_t)isotop_scan_option_number(scan, "pipes.max_rows"),
	};
	int error = list_holders(&pairing);

	return error ? error : pair_all(&pairing);
}

static int scan_pipes(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.invalidated_by = CHANGE_DESCRIPTORS,
		.max_age_ms = NO_MAX_AGE,
		.budget = "pipes.budget",
		.takes_helper = true,
		.state_size = sizeof(struct inspection_state),
		.keyed_table = ENDS,
		.key_offset = offsetof(struct end, fd),
		.read = read_process,
		.finish = make_pairs,
	};

	return inspection_scan(scan, ISOTOP_SOURCE_PIPES, &driver, NULL);
}

const struct isotop_pipe_ends *isotop_snapshot_pipe_ends(const struct isotop_snapshot *snapshot,
							 size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_PIPES, PARTS, process);
}

size_t isotop_snapshot_pipe_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_PIPES, PIPES);
}

const struct isotop_pipe *isotop_snapshot_pipe(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_PIPES, PIPES, index);
}

static const struct isotop_column end_columns[] = {
	ISOTOP_COLUMN(end, path, "", 0, ""),
	{ 0 },
};

static const struct isotop_column part_columns[] = {
	ISOTOP_COLUMN(isotop_pipe_ends, pipe_ends, "", ISOTOP_AMOUNT,
		      "Its descriptors of pipes and FIFOs"),
	{ 0 },
};

static const struct isotop_column pipe_columns[] = {
	ISOTOP_COLUMN(isotop_pipe, pid, "", ISOTOP_OWNER, "The reader"),
	ISOTOP_COLUMN(isotop_pipe, start_ticks, "ticks", 0, "The reader's start time"),
	ISOTOP_COLUMN(isotop_pipe, fd, "", 0, "The reader's lowest descriptor for it"),
	ISOTOP_COLUMN(isotop_pipe, peer_pid, "", ISOTOP_PEER, "The writer"),
	ISOTOP_COLUMN(isotop_pipe, peer_start_ticks, "ticks", 0, "The writer's start time"),
	ISOTOP_COLUMN(isotop_pipe, peer_fd, "", 0, "The writer's lowest descriptor for it"),
	ISOTOP_COLUMN(isotop_pipe, inode, "", 0, "The number of the pipe, or the FIFO's inode"),
	ISOTOP_COLUMN_IN(isotop_pipe, path, path, "", 0, "The path of a FIFO"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[ENDS] = { .name = "pipe_ends",
		   .columns = end_columns,
		   .row_size = sizeof(struct end),
		   .flags = ISOTOP_TABLE_HIDDEN },
	[PARTS] = { .extends = "processes",
		    .columns = part_columns,
		    .row_size = sizeof(struct isotop_pipe_ends) },
	[PIPES] = { .name = "pipes",
		    .description = "One row for each reader and writer of a pipe or FIFO",
		    .columns = pipe_columns,
		    .row_size = sizeof(struct isotop_pipe) },
	{ 0 },
};

static const struct isotop_option options[] = {
	INSPECTION_OPTION("pipes"),
	{ .name = "pipes.per_pipe",
	  .default_value = "64",
	  .description = "The most readers, and the most writers, to pair for one pipe",
	  .minimum = 1,
	  .maximum = 4096 },
	{ .name = "pipes.max_rows",
	  .default_value = "262144",
	  .description = "The most pairs to make in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source pipes_source = {
	.name = "pipes",
	.description = "Which process can write to which through a pipe or FIFO",
	.bit = ISOTOP_SOURCE_PIPES,
	.needs = SOURCE_DESCRIPTORS,
	.optional_needs = ISOTOP_SOURCE_OPEN_FILES,
	.tables = tables,
	.options = options,
	.scan = scan_pipes,
};
