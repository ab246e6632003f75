#include "sources/descriptors.h"

#include <linux/magic.h>
#include <sys/sysmacros.h>

#include "bpf/files.h"
#include "bpf/iterator.h"
#include "bpf/load.h"
#include "bpf/stamps.h"
#include "core/budget.h"
#include "util/stagger.h"
#include "util/text.h"

/* The rows of the last two belong to no process, so that they are not kept with its list. */
enum { LISTS, ROWS, STATUSES, NEWS };

struct list {
	struct isotop_reading reading;
	uint64_t stamp; /* 0 unless BPF read it all in one go. */
	uint32_t netns;
	int32_t next_fd;     /* Where the budget cut the last pass, or 0. */
	bool through_thread; /* Its main thread has ended. */
	bool torn;	     /* It ran while a pass that took several cycles was under way. */
};

/* What this cycle has learnt of one process. They are in the order of the scan's processes. */
struct news {
	struct isotop_reading reading;
	int32_t pid;
	uint32_t first_status;
	uint32_t status_count;
	bool unchanged;
};

struct walk {
	int program; /* Negative without BPF. */
	struct stamps stamps;
	bool has_stamps; /* Some list has one to compare with. */
};

/* One cycle, and within it one pass, or part of one, over one process. */
struct pass {
	struct isotop_scan *scan;
	struct walk *walk;
	struct buffer text;
	struct buffer stamps;
	struct news *news;
	uint32_t status_count;
	int64_t max_idle_ns;

	size_t process;
	int32_t start_fd;
	int64_t left;
	int64_t spent;
	struct list list;
};

static void parse_link(const char *link, struct descriptor *row)
{
	uint64_t inode = 0;

	if (!*link || *link == '/')
		row->kind = DESCRIPTOR_PATH;
	else if (text_skip(&link, "socket:[") && text_unsigned(&link, &inode))
		row->kind = DESCRIPTOR_SOCKET;
	else if (text_skip(&link, "pipe:[") && text_unsigned(&link, &inode))
		row->kind = DESCRIPTOR_PIPE;
	else
		row->kind = DESCRIPTOR_OTHER;
	row->inode = (uint32_t)inode;
}

/* Whether the budget reaches this descriptor. If not, the next pass starts with it. */
static bool reaches(struct pass *pass, int32_t fd)
{
	if (pass->spent == pass->left)
		pass->list.next_fd = fd;
	return pass->spent < pass->left;
}

/* `status` comes with the text of the link. */
static int add_rows(struct pass *pass, struct descriptor *row, struct descriptor_status *status)
{
	const char *link = row->kind == DESCRIPTOR_PATH ? status->link : "";
	const char *rest = status->link = isotop_scan_string(pass->scan, link, strlen(link));

	row->reading = status->reading = pass->list.reading;
	row->fd = status->fd;
	if (text_skip(&rest, "/dev/") && !text_skip(&rest, "shm/"))
		row->path = status->link;
	if (!scan_add_copy(pass->scan, ROWS, pass->process, row))
		return -ENOMEM;
	if (row->kind != DESCRIPTOR_PATH && row->kind != DESCRIPTOR_PIPE)
		return 0;
	pass->status_count++;
	pass->news[pass->process].status_count++;
	return scan_add_copy(pass->scan, STATUSES, ISOTOP_NO_PROCESS, status) ? 0 : -ENOMEM;
}

static int open_folder(const struct isotop_scan *scan, size_t process, bool through_thread,
		       const char *name)
{
	int32_t pid = isotop_scan_process(scan, process)->pid;

	if (!through_thread)
		return file_open_directory(isotop_scan_proc_fd(scan), proc_path(pid, name).text);

	CLEANUP(close_fd) int thread = procfs_open_other_thread(scan_procfs(scan), pid);

	return thread < 0 ? thread : file_open_directory(thread, name);
}

static int read_links(struct pass *pass, bool through_thread)
{
	CLEANUP(directory_close) struct directory folder;
	struct directory_entry entry;

	directory_adopt(&folder, open_folder(pass->scan, pass->process, through_thread, "fd"));
	/* The kernel lists descriptor N at position N + 2. */
	if (!folder.error && pass->start_fd && scan_procfs(pass->scan)->real)
		lseek(folder.fd, (off_t)pass->start_fd + 2, SEEK_SET);
	while (directory_next(&folder, &entry) && !isotop_scan_cancelled(pass->scan)) {
		if (entry.number < pass->start_fd)
			continue;
		if (!reaches(pass, entry.number))
			return 0;

		int error = file_read_link(folder.fd, entry.name, &pass->text);

		if (error_is_refusal(error) || error_is_exhaustion(error))
			return error;
		pass->spent++;
		if (error && error != -ENAMETOOLONG)
			continue;

		struct descriptor_status status = { .link = buffer_text(&pass->text),
						    .fd = entry.number };
		struct descriptor row = { 0 };

		parse_link(status.link, &row);
		if (add_rows(pass, &row, &status) < 0)
			return -ENOMEM;
	}
	return folder.error;
}

static int add_record(struct pass *pass, const struct file_record *record)
{
	struct descriptor_status status = { 0 };
	struct descriptor row = { .inode = (uint32_t)record->inode };

	if (file_record_matches_stat(record))
		status = (struct descriptor_status){
			.device = (uint32_t)makedev(record->device >> 20, record->device & 0xfffff),
			.inode = record->inode,
			.size_bytes = record->size_bytes,
			.links = record->links,
			.mode = record->mode,
			.readable = (record->access & FMODE_READ) != 0,
			.writable = (record->access & FMODE_WRITE) != 0,
			.never_locked = !record->ever_locked,
		};
	status.fd = record->fd;
	status.link = file_record_link(record);
	if (record->file_system == SOCKFS_MAGIC)
		row.kind = DESCRIPTOR_SOCKET;
	else if (record->file_system == PIPEFS_MAGIC)
		row.kind = DESCRIPTOR_PIPE;
	else
		parse_link(status.link, &row);
	pass->list.stamp += record->stamp;
	pass->list.netns = (uint32_t)record->netns;
	return add_rows(pass, &row, &status);
}

static int read_records(struct pass *pass)
{
	CLEANUP(file_listing_close) struct file_listing listing;
	const struct file_record *record;
	int error = 0;

	file_listing_open(&listing, pass->walk->program,
			  isotop_scan_process(pass->scan, pass->process)->pid, &pass->text);
	while (!error && !isotop_scan_cancelled(pass->scan) &&
	       (record = file_listing_next(&listing))) {
		if (record->fd < pass->start_fd)
			continue;
		if (!reaches(pass, record->fd))
			break;
		pass->spent++;
		error = add_record(pass, record);
	}
	if (pass->start_fd || pass->list.next_fd)
		pass->list.stamp = 0;
	pass->walk->has_stamps |= pass->list.stamp != 0;
	return error ? error : listing.error;
}

/* Where one way finds nothing, the next tells an empty table from a refusal or an ended thread. */
static int read_somehow(struct pass *pass)
{
	int error = pass->walk->program < 0 ? 0 : read_records(pass);

	if (pass->spent == 0)
		error = read_links(pass, false);
	if (pass->spent > 0 || (error && !error_is_refusal(error)))
		return error;

	int other_error = read_links(pass, true);

	pass->list.through_thread = other_error != -ESRCH;
	return pass->list.through_thread ? other_error : error;
}

static void carry_over(const struct pass *pass, int32_t from_fd, int32_t below_fd)
{
	struct descriptors before = descriptors_of(pass->scan, pass->process);

	for (size_t i = 0; i < before.count; i++) {
		if (before.rows[i].fd >= from_fd && before.rows[i].fd < below_fd)
			scan_add_copy(pass->scan, ROWS, pass->process, &before.rows[i]);
	}
}

static int64_t visit(struct isotop_scan *scan, size_t process, int64_t left, void *data)
{
	const struct list *before = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);
	struct pass *pass = data;

	pass->process = process;
	pass->start_fd = before ? before->next_fd : 0;
	pass->left = left;
	pass->spent = 0;
	pass->list = (struct list){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() },
		.torn = before && before->next_fd && (before->torn || scan_has_run(scan, process)),
	};
	pass->news[process] = (struct news){ .first_status = pass->status_count };
	carry_over(pass, 0, pass->start_fd);

	struct list *list = scan_add_part(scan, LISTS, process, read_somehow(pass));

	if (!list)
		return pass->spent;
	*list = pass->list;
	if (list->next_fd) {
		carry_over(pass, list->next_fd, INT32_MAX);
		list->reading.partial = true;
		list->reading.resuming = !before || before->reading.resuming;
		isotop_scan_explain(scan, "descriptors.budget ran out inside pid %d",
				    isotop_scan_process(scan, process)->pid);
	}
	return pass->spent;
}

/*
 * Only a process that runs can open or close a descriptor, unless it shares its table. Others can
 * change its files, and then the BPF walk is the cheapest way to look at them again.
 */
static bool wants(struct isotop_scan *scan, size_t process, void *data)
{
	const struct list *before = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);
	int32_t pid = isotop_scan_process(scan, process)->pid;
	struct pass *pass = data;
	uint64_t stamp = before && before->stamp ? stamps_find(&pass->stamps, pid) : 0;

	pass->news[process].unchanged = stamp && stamp == before->stamp;
	if (scan_has_run(scan, process) || !before || before->next_fd || before->torn ||
	    (stamp && stamp != before->stamp) ||
	    isotop_now_ns() >= stagger_next_ns(pid, before->reading.time_ns, pass->max_idle_ns))
		return true;
	return !isotop_scan_keep(scan, process);
}

static int add_news(const struct pass *pass)
{
	int64_t now_ns = isotop_now_ns();

	for (size_t i = 0; i < isotop_scan_process_count(pass->scan); i++) {
		pass->news[i].reading.state = ISOTOP_STATE_KNOWN;
		pass->news[i].reading.time_ns = now_ns;
		pass->news[i].pid = isotop_scan_process(pass->scan, i)->pid;
		if (!scan_add_copy(pass->scan, NEWS, ISOTOP_NO_PROCESS, &pass->news[i]))
			return -ENOMEM;
	}
	return 0;
}

static int scan_descriptors(struct isotop_scan *scan, void *state)
{
	CLEANUP(free_pointer)
	struct news *news = calloc(isotop_scan_process_count(scan) + 1, sizeof(*news));
	struct pass pass = {
		.scan = scan,
		.walk = state,
		.news = news,
		.max_idle_ns =
			isotop_scan_option_number(scan, "descriptors.max_idle_age_ms") * NS_PER_MS,
	};

	if (!news)
		return -ENOMEM;
	/* That pass visits every process, in scope or not. */
	if (pass.walk->has_stamps && !scan_is_scoped(scan))
		stamps_read(&pass.walk->stamps, STAMP_DESCRIPTORS, &pass.stamps);

	int error = budget_spend(
		scan, &(struct budget){
			      .option = "descriptors.budget",
			      .amount = isotop_scan_option_number(scan, "descriptors.budget"),
			      .visit = visit,
			      .wants = wants,
			      .data = &pass,
		      });

	buffer_free(&pass.text);
	buffer_free(&pass.stamps);
	return error ? error : add_news(&pass);
}

static int setup(struct isotop_scan *scan, void **state)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	struct walk *walk = calloc(1, sizeof(*walk));

	if (!walk)
		return -ENOMEM;
	walk->program =
		iterator_is_allowed(scan) ? program_load(PROGRAM_FILES, NULL, 0, &reason) : -1;
	*state = walk;
	return 0;
}

static void teardown(void *state)
{
	struct walk *walk = state;

	close_fd(&walk->program);
	stamps_close(&walk->stamps);
	free(walk);
}

static void find_news(const struct isotop_scan *scan, size_t process, struct descriptors *found)
{
	size_t count;
	const struct news *all =
		isotop_scan_rows(scan, SOURCE_DESCRIPTORS, NEWS, ISOTOP_NO_PROCESS, &count);

	if (process >= count || all[process].pid != isotop_scan_process(scan, process)->pid)
		return;

	const struct descriptor_status *statuses =
		isotop_scan_rows(scan, SOURCE_DESCRIPTORS, STATUSES, ISOTOP_NO_PROCESS, &count);

	found->unchanged = all[process].unchanged;
	found->status_count = all[process].status_count;
	found->statuses = statuses ? statuses + all[process].first_status : NULL;
}

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process)
{
	const struct list *list = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);
	struct descriptors found = { .reading = { .state = ISOTOP_STATE_PENDING } };

	if (list)
		found.reading = list->reading;
	if (found.reading.state != ISOTOP_STATE_KNOWN)
		return found;
	found.rows = isotop_scan_rows(scan, SOURCE_DESCRIPTORS, ROWS, process, &found.count);
	found.netns = list->netns;
	find_news(scan, process, &found);
	return found;
}

static int compare_fd(const void *fd, const void *status)
{
	return COMPARE(*(const int32_t *)fd, ((const struct descriptor_status *)status)->fd);
}

const struct descriptor_status *descriptors_status(const struct descriptors *list, int32_t fd)
{
	return list->status_count ? bsearch(&fd, list->statuses, list->status_count,
					    sizeof(*list->statuses), compare_fd) :
				    NULL;
}

int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name)
{
	const struct list *list = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);

	return open_folder(scan, process, list && list->through_thread, name);
}

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN(list, next_fd, "", 0, ""),
	{ 0 },
};

static const struct isotop_column row_columns[] = {
	ISOTOP_COLUMN(descriptor, path, "", 0, ""),
	{ 0 },
};

static const struct isotop_column status_columns[] = {
	ISOTOP_COLUMN(descriptor_status, link, "", 0, ""),
	{ 0 },
};

static const struct isotop_column news_columns[] = {
	ISOTOP_COLUMN(news, status_count, "", 0, ""),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct list),
		    .flags = ISOTOP_TABLE_HIDDEN },
	[ROWS] = { .name = "descriptors",
		   .columns = row_columns,
		   .row_size = sizeof(struct descriptor),
		   .flags = ISOTOP_TABLE_HIDDEN },
	[STATUSES] = { .name = "descriptor_statuses",
		       .columns = status_columns,
		       .row_size = sizeof(struct descriptor_status),
		       .flags = ISOTOP_TABLE_HIDDEN },
	[NEWS] = { .name = "descriptor_news",
		   .columns = news_columns,
		   .row_size = sizeof(struct news),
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
	.flags = SOURCE_INTERNAL,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/fd",
	.capabilities = "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH",
	.setup = setup,
	.scan = scan_descriptors,
	.teardown = teardown,
};
