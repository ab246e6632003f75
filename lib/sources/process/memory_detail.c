/* The source `memory_detail`: smaps_rollup of the largest processes. */
#include <isotop/memory_detail.h>
#include <pthread.h>

#include "model/snapshot.h"
#include "model/state_group.h"
#include "os/clock.h"
#include "os/task.h"
#include "scan/driver.h"
#include "util/fields.h"
#include "util/text.h"

/* A read holds up the process's own mmap calls, so a dear one may take only 1% of its time. */
#define DEAR_NS (10 * NS_PER_MS)
#define BACKOFF_FACTOR 100

struct rest {
	uint64_t start_ticks;
	int64_t until_ns;
	int32_t pid;
};

/*
 * The processes that are not to be read for a while. The longest reads overrun the deadline, and
 * the driver then drops their state, so this list is shared between scans.
 */
struct rests {
	pthread_mutex_t lock;
	struct vector list;
};

struct candidate {
	size_t process;
	uint64_t rss_bytes;
};

/* One cycle. */
struct round {
	struct rests *rests;
	uint8_t *selected; /* By process: known for the largest, or else the state of its part. */
	bool lacks_file;
	bool has_file;
};

static void parse_page_kinds(const char *text, struct isotop_memory_detail *part)
{
	uint64_t shared_hugetlb = 0;
	const struct field fields[] = {
		{ "Referenced", &part->referenced_bytes, &part->referenced_state },
		{ "Anonymous", &part->anonymous_bytes, &part->anonymous_state },
		{ "LazyFree", &part->lazy_free_bytes, &part->lazy_free_state },
		{ "AnonHugePages", &part->anon_huge_bytes, &part->anon_huge_state },
		{ "Shared_Hugetlb", &shared_hugetlb, &part->hugetlb_state },
		{ "Private_Hugetlb", &part->hugetlb_bytes, &part->hugetlb_state },
		{ "Locked", &part->locked_bytes, &part->locked_state },
	};

	fields_parse(text, ISOTOP_STATE_KNOWN, fields, COUNT_OF(fields));
	part->hugetlb_bytes += shared_hugetlb;
	part->page_kinds_state = ISOTOP_STATE_KNOWN;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		part->page_kinds_state = state_of_both(part->page_kinds_state, *fields[i].state);
}

/* -EOPNOTSUPP for a rollup, as an emulator may write it, without a key that the part needs. */
static int parse_rollup(const char *text, struct isotop_memory_detail *part)
{
	uint8_t state = ISOTOP_STATE_OFF;
	const struct field fields[] = {
		{ "Pss", &part->pss_bytes, &state },
		{ "Shared_Clean", &part->shared_clean_bytes, &state },
		{ "Shared_Dirty", &part->shared_dirty_bytes, &state },
		{ "Private_Clean", &part->private_clean_bytes, &state },
		{ "Private_Dirty", &part->private_dirty_bytes, &state },
	};

	fields_parse(text, ISOTOP_STATE_KNOWN, fields, COUNT_OF(fields));
	if (state == ISOTOP_STATE_UNSUPPORTED && text_find_key(text, "Rss"))
		return -EOPNOTSUPP;
	if (state != ISOTOP_STATE_KNOWN)
		return -EBADMSG;
	part->uss_bytes = part->private_clean_bytes + part->private_dirty_bytes;

	bool has_split = text_field(text, "Pss_Anon", &part->pss_anon_bytes) &&
			 text_field(text, "Pss_File", &part->pss_file_bytes) &&
			 text_field(text, "Pss_Shmem", &part->pss_shmem_bytes);
	bool has_swap = text_field(text, "SwapPss", &part->swap_pss_bytes);

	part->memory_split_state = has_split ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	part->swap_pss_state = has_swap ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	parse_page_kinds(text, part);
	return 0;
}

static bool has_figures(const struct isotop_reading *part)
{
	return part && part->state == ISOTOP_STATE_KNOWN;
}

/* A new entry replaces an expired one, so the list stays short. */
static int begin_rest(struct rests *rests, const struct isotop_identity *identity, int64_t cost_ns)
{
	int64_t now_ns = isotop_now_ns();
	const struct rest rest = { identity->start_ticks, now_ns + cost_ns * BACKOFF_FACTOR,
				   identity->pid };
	size_t place = 0;
	int error = 0;

	pthread_mutex_lock(&rests->lock);

	struct rest *list = rests->list.items;

	while (place < rests->list.count && list[place].until_ns > now_ns)
		place++;
	if (place < rests->list.count)
		list[place] = rest;
	else
		error = vector_append(&rests->list, &rest);
	pthread_mutex_unlock(&rests->lock);
	return error;
}

static bool is_resting(struct rests *rests, const struct isotop_identity *identity)
{
	int64_t now_ns = isotop_now_ns();
	bool found = false;

	pthread_mutex_lock(&rests->lock);
	for (size_t i = 0; !found && i < rests->list.count; i++) {
		const struct rest *rest = vector_at(&rests->list, i);

		found = rest->pid == identity->pid && rest->start_ticks == identity->start_ticks &&
			rest->until_ns > now_ns;
	}
	pthread_mutex_unlock(&rests->lock);
	return found;
}

static int read_rollup(struct visit *visit)
{
	CLEANUP(task_close) struct task task;
	int error = task_open(&task, visit->procfs, visit->pid, &visit->text);

	return error ? error : file_read_record(task.fd, "smaps_rollup", &visit->text);
}

static int read_process(struct visit *visit)
{
	const struct isotop_identity *identity = isotop_scan_process(visit->scan, visit->process);
	struct round *round = visit->data;

	if (is_resting(round->rests, identity)) {
		if (has_figures(visit_last_part(visit)))
			return VISIT_POSTPONED;
		isotop_scan_explain(visit->scan,
				    "pid %d is left to rest: its last read took too long",
				    visit->pid);
		return -ETIMEDOUT;
	}

	/* Not the wall clock: a read that was merely preempted has held up nobody. */
	int64_t began_cpu_ns = clock_thread_cpu_ns();
	int error = read_rollup(visit);
	int64_t cost_ns = clock_thread_cpu_ns() - began_cpu_ns;
	struct isotop_memory_detail *part = visit_part(visit);

	if (!part)
		return -ENOMEM;
	/* Kernel threads and zombies have no memory, and say so with ESRCH or an empty file. */
	if (error == -ESRCH || (!error && visit->text.length == 0)) {
		part->reading.state = ISOTOP_STATE_NONE;
		return 0;
	}
	if (!error && cost_ns >= DEAR_NS)
		error = begin_rest(round->rests, identity, cost_ns);
	return error ? error : parse_rollup(visit->text.text, part);
}

/* 1 if the process takes a place among the largest, 0 if not. The open checks our right cheaply. */
static int admit(struct isotop_scan *scan, size_t process, struct round *round)
{
	int proc = isotop_scan_proc_fd(scan);
	int32_t pid = isotop_scan_process(scan, process)->pid;

	round->selected[process] = ISOTOP_STATE_KNOWN;
	if (is_resting(round->rests, isotop_scan_process(scan, process)) ||
	    !isotop_scan_enter(scan, process)) {
		round->has_file = true;
		return has_figures(scan_part(scan, ISOTOP_SOURCE_MEMORY_DETAIL, 0, process));
	}

	CLEANUP(close_fd) int fd = file_open(proc, proc_path(pid, "smaps_rollup").text);
	bool gone = fd == -ENOENT && !procfs_has_process(scan_procfs(scan), pid);

	isotop_scan_leave(scan);
	round->has_file |= fd != -ENOENT;
	round->lacks_file |= fd == -ENOENT && !gone;
	if (fd >= 0 || fd == -ESRCH)
		return 1;
	round->selected[process] = gone ? ISOTOP_STATE_PENDING : error_state(fd);
	return error_is_exhaustion(fd) ? fd : 0;
}

static int largest_first(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	int order = COMPARE(b->rss_bytes, a->rss_bytes);

	return order ? order : COMPARE(a->process, b->process);
}

static int choose(struct isotop_scan *scan, struct round *round)
{
	CLEANUP(vector_free) struct vector candidates = VECTOR(struct candidate);
	const bool *focus = scan_focus(scan);
	int64_t places =
		focus ? INT64_MAX : isotop_scan_option_number(scan, "memory_detail.processes");

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		const struct candidate candidate = { i, isotop_scan_process(scan, i)->rss_bytes };

		if ((!focus || focus[i]) && vector_append(&candidates, &candidate) < 0)
			return -ENOMEM;
	}
	vector_sort(&candidates, largest_first);
	memset(round->selected, ISOTOP_STATE_NONE, isotop_scan_process_count(scan));
	for (size_t i = 0; places && i < candidates.count && !isotop_scan_cancelled(scan); i++) {
		int taken = admit(scan, ((struct candidate *)vector_at(&candidates, i))->process,
				  round);

		if (taken < 0)
			return taken;
		places -= taken;
	}
	if (round->has_file || !round->lacks_file)
		return 0;
	isotop_scan_explain(scan, "no /proc/PID/smaps_rollup: needs CONFIG_PROC_PAGE_MONITOR");
	return -EOPNOTSUPP;
}

static enum isotop_state select_largest(struct isotop_scan *scan, size_t process, void *round)
{
	return ((const struct round *)round)->selected[process];
}

static bool lacks_split(const struct isotop_scan *scan)
{
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		const struct isotop_memory_detail *part =
			driver_find(scan, ISOTOP_SOURCE_MEMORY_DETAIL, i).part;

		if (part && has_figures(&part->reading))
			return part->memory_split_state == ISOTOP_STATE_UNSUPPORTED;
	}
	return false;
}

static int scan_memory_detail(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.budget = "memory_detail.budget_ms",
		.budget_is_ms = true,
		.select = select_largest,
		.read = read_process,
	};
	struct round round = { state, malloc(isotop_scan_process_count(scan) + 1) };
	int error = round.selected ? choose(scan, &round) : -ENOMEM;

	if (!error)
		error = driver_run(scan, &driver, &round);
	if (!error && lacks_split(scan))
		scan_note_missing(scan, "memory_split");
	free(round.selected);
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct rests *rests = malloc(sizeof(*rests));

	if (!rests)
		return -ENOMEM;
	*rests = (struct rests){ PTHREAD_MUTEX_INITIALIZER, VECTOR(struct rest) };
	*state = rests;
	return 0;
}

static void teardown(void *state)
{
	struct rests *rests = state;

	vector_free(&rests->list);
	free(rests);
}

const struct isotop_memory_detail *
isotop_snapshot_memory_detail(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_MEMORY_DETAIL, 0, process);
}

#define BYTES(member, description) \
	ISOTOP_COLUMN(isotop_memory_detail, member, "bytes", ISOTOP_AMOUNT, description)
#define BYTES_IN(state, member, description) \
	ISOTOP_COLUMN_IN(isotop_memory_detail, state, member, "bytes", ISOTOP_AMOUNT, description)
#define PAGE_KIND(name, description) \
	SIZE_IN_GROUP(isotop_memory_detail, page_kinds, name, ISOTOP_AMOUNT, description)

static const struct isotop_column columns[] = {
	BYTES(pss_bytes, "Resident memory, with each shared page divided among its users"),
	BYTES(uss_bytes, "Resident memory that no other process maps"),
	BYTES(shared_clean_bytes, "Mapped by others too, and unchanged"),
	BYTES(shared_dirty_bytes, "Mapped by others too, and changed"),
	BYTES(private_clean_bytes, "Its own, and unchanged"),
	BYTES(private_dirty_bytes, "Its own, and changed"),
	BYTES_IN(memory_split, pss_anon_bytes, "The part of its PSS that no file backs"),
	BYTES_IN(memory_split, pss_file_bytes, "The part of its PSS in files"),
	BYTES_IN(memory_split, pss_shmem_bytes, "The part of its PSS in shared memory and tmpfs"),
	BYTES_IN(swap_pss, swap_pss_bytes, "Swapped out, divided like PSS"),
	PAGE_KIND(referenced, "Marked as recently used"),
	PAGE_KIND(anonymous, "Resident, and backed by no file"),
	PAGE_KIND(lazy_free, "Given back with MADV_FREE, but not yet taken"),
	PAGE_KIND(anon_huge, "In transparent huge pages"),
	PAGE_KIND(hugetlb, "In hugetlbfs pages, which RSS and PSS leave out"),
	PAGE_KIND(locked, "Locked in memory, divided like PSS"),
	GROUP_STATE(isotop_memory_detail, page_kinds),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_memory_detail) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "memory_detail.processes",
	  .default_value = "64",
	  .description = "How many of the largest readable processes get their memory detail",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ .name = "memory_detail.budget_ms",
	  .default_value = "50",
	  .description = "The time after which a cycle starts no further read of smaps_rollup",
	  .minimum = 1,
	  .maximum = 3600000 },
	{ 0 },
};

const struct isotop_source memory_detail_source = {
	.name = "memory_detail",
	.description = "PSS, USS and the other smaps_rollup figures of the largest processes",
	.bit = ISOTOP_SOURCE_MEMORY_DETAIL,
	.flags = SOURCE_READS_MEMORY,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/smaps_rollup",
	.capabilities = "CAP_SYS_PTRACE",
	.setup = setup,
	.scan = scan_memory_detail,
	.teardown = teardown,
};
