#include "sources/descriptors.h"

#include "core/budget.h"
#include "util/text.h"

enum { LISTS, ROWS };

struct list {
	struct isotop_reading reading;
	int32_t next_fd;     /* Where the budget cut the last pass, or 0. */
	bool through_thread; /* Its main thread has ended. */
	bool torn;	     /* It ran while a pass that took several cycles was under way. */
};

/* One pass, or part of one, over one process. */
struct pass {
	struct isotop_scan *scan;
	struct buffer link;
	int64_t max_idle_ns;
	size_t process;
	int32_t start_fd;
	int32_t cut_fd;
	int64_t left;
	int64_t spent;
};

static void parse_link(struct isotop_scan *scan, const struct buffer *link, struct descriptor *row)
{
	const char *cursor = buffer_text(link);

	if (*cursor == '/' || link->length == 0) {
		row->kind = DESCRIPTOR_PATH;
		row->path = isotop_scan_string(scan, cursor, link->length);
	} else if (text_skip(&cursor, "socket:[") && text_unsigned(&cursor, &row->inode)) {
		row->kind = DESCRIPTOR_SOCKET;
	} else if (text_skip(&cursor, "pipe:[") && text_unsigned(&cursor, &row->inode)) {
		row->kind = DESCRIPTOR_PIPE;
	} else {
		row->kind = DESCRIPTOR_OTHER;
	}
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
		if (pass->spent == pass->left) {
			pass->cut_fd = entry.number;
			return 0;
		}

		int error = file_read_link(folder.fd, entry.name, &pass->link);

		if (error_is_refusal(error) || error_is_exhaustion(error))
			return error;
		pass->spent++;
		if (error && error != -ENAMETOOLONG)
			continue;

		struct descriptor *row = isotop_scan_add(pass->scan, ROWS, pass->process);

		if (!row)
			return -ENOMEM;
		row->fd = entry.number;
		parse_link(pass->scan, &pass->link, row);
	}
	return folder.error;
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
	bool through_thread = false;

	pass->process = process;
	pass->start_fd = before ? before->next_fd : 0;
	pass->cut_fd = 0;
	pass->left = left;
	pass->spent = 0;
	carry_over(pass, 0, pass->start_fd);

	bool torn = before && before->next_fd && (before->torn || scan_has_run(scan, process));
	int error = read_links(pass, false);

	if (pass->spent == 0 && (!error || error_is_refusal(error))) {
		int other_error = read_links(pass, true);

		through_thread = other_error != -ESRCH;
		error = through_thread ? other_error : error;
	}

	struct list *list = scan_add_part(scan, LISTS, process, error);

	if (!list)
		return pass->spent;
	list->through_thread = through_thread;
	list->next_fd = pass->cut_fd;
	if (pass->cut_fd) {
		carry_over(pass, pass->cut_fd, INT32_MAX);
		list->reading.partial = true;
		list->reading.resuming = !before || before->reading.resuming;
		isotop_scan_explain(scan, "descriptors.budget ran out inside pid %d",
				    isotop_scan_process(scan, process)->pid);
	}
	list->torn = torn;
	return pass->spent;
}

/* Only a process that runs can open or close a descriptor, unless it shares its table. */
static bool wants(struct isotop_scan *scan, size_t process, void *data)
{
	const struct list *before = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);
	const struct pass *pass = data;

	if (scan_has_run(scan, process) || !before || before->next_fd || before->torn ||
	    isotop_now_ns() - before->reading.time_ns >= pass->max_idle_ns)
		return true;
	return !isotop_scan_keep(scan, process);
}

static int scan_descriptors(struct isotop_scan *scan, void *state)
{
	struct pass pass = {
		.scan = scan,
		.max_idle_ns =
			isotop_scan_option_number(scan, "descriptors.max_idle_age_ms") * NS_PER_MS,
	};
	int error = budget_spend(
		scan, &(struct budget){
			      .option = "descriptors.budget",
			      .amount = isotop_scan_option_number(scan, "descriptors.budget"),
			      .visit = visit,
			      .wants = wants,
			      .data = &pass,
		      });

	buffer_free(&pass.link);
	return error;
}

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process)
{
	const struct list *list = scan_part(scan, SOURCE_DESCRIPTORS, LISTS, process);
	struct descriptors found = { .reading = { .state = ISOTOP_STATE_PENDING } };

	if (list)
		found.reading = list->reading;
	if (found.reading.state == ISOTOP_STATE_KNOWN)
		found.rows =
			isotop_scan_rows(scan, SOURCE_DESCRIPTORS, ROWS, process, &found.count);
	return found;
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

static const struct isotop_table tables[] = {
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct list),
		    .flags = ISOTOP_TABLE_HIDDEN },
	[ROWS] = { .name = "descriptors",
		   .columns = row_columns,
		   .row_size = sizeof(struct descriptor),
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
	.scan = scan_descriptors,
};
