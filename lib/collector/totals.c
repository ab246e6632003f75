/* The source `totals`. It runs last in a sample, and reads nothing but the snapshot so far. */
#include <isotop/net_accounting.h>
#include <isotop/open_files.h>
#include <isotop/query.h>
#include <math.h>

#include "collector/totals_ledger.h"
#include "model/snapshot.h"

struct totals {
	struct total_groups groups;
	struct total_rules rules;
	struct ledger ledger;
};

static void teardown(void *state)
{
	struct totals *totals = state;

	ledger_free(&totals->ledger);
	total_rules_free(&totals->rules);
	total_groups_free(&totals->groups);
	free(totals);
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct totals *totals = calloc(1, sizeof(*totals));

	if (!totals)
		return -ENOMEM;
	totals->groups.listed = VECTOR(struct total_group *);
	totals->groups.room = (size_t)isotop_scan_option_number(scan, "totals.max_groups");
	totals->ledger = ledger_empty(&totals->rules);

	int error = total_rules_open(&totals->rules, scan_sample(scan)->options, &totals->groups);

	if (error)
		teardown(totals);
	else
		*state = totals;
	return error;
}

/*
 * Whether a member's value can be added to a sum. A sum is known if any member's value is, and
 * otherwise has the first member's reason.
 */
static bool admit(struct isotop_total *row, uint8_t *sum_state, enum isotop_state state)
{
	if (!row->members || state == ISOTOP_STATE_KNOWN)
		*sum_state = (uint8_t)state;
	return state == ISOTOP_STATE_KNOWN;
}

static bool is_lacking(const struct isotop_reading *reading, enum isotop_state state)
{
	return reading->partial || state == ISOTOP_STATE_PENDING ||
	       state == ISOTOP_STATE_UNREADABLE;
}

static void add_member(struct total_group *group, const struct isotop_snapshot *snapshot,
		       size_t index)
{
	const struct isotop_process *process = isotop_snapshot_process(snapshot, index);
	const struct isotop_open_files *files = isotop_snapshot_open_files(snapshot, index);
	const struct isotop_reading *net =
		&isotop_snapshot_net_accounting(snapshot, index)->reading;
	struct isotop_total *row = &group->row;

	row->rss_bytes += process->rss_bytes;
	row->thread_count += process->thread_count;
	group->has_read_io |= admit(row, &row->io_state, process->io_state);
	if (admit(row, &row->fd_state, files->reading.state))
		row->fd_count += files->fd_count;
	if (admit(row, &row->fullest_fd_state, files->fd_limit_state))
		row->fullest_fd_percent =
			fmax(row->fullest_fd_percent,
			     100.0 * files->fd_count / (double)GREATEST(files->fd_limit, 1));
	if (admit(row, &row->oldest_state, process->started_state) &&
	    (row->oldest_started_unix == 0 || process->started_unix < row->oldest_started_unix))
		row->oldest_started_unix = process->started_unix;
	row->reading.partial |= is_lacking(&process->reading, process->io_state) ||
				is_lacking(&files->reading, files->reading.state) || net->partial;
	row->members++;
}

/* Returns how many processes wait for their group. */
static size_t add_members(const struct isotop_snapshot *snapshot, struct total_group **groups)
{
	size_t waiting = 0;

	for (size_t i = 0; i < isotop_snapshot_process_count(snapshot); i++) {
		if (has_exited(isotop_snapshot_process(snapshot, i)))
			continue;
		if (groups[i])
			add_member(groups[i], snapshot, i);
		else
			waiting++;
	}
	return waiting;
}

static void describe_empty(struct isotop_total *row, const struct isotop_snapshot *snapshot)
{
	const struct isotop_process *any = isotop_snapshot_process(snapshot, 0);
	bool has_io = !any || (any->io_state != ISOTOP_STATE_OFF &&
			       any->io_state != ISOTOP_STATE_UNSUPPORTED);

	row->io_state = has_io ? ISOTOP_STATE_KNOWN : any->io_state;
	row->fd_state = snapshot_source_state(snapshot, ISOTOP_SOURCE_OPEN_FILES);
	row->fullest_fd_state =
		row->fd_state == ISOTOP_STATE_KNOWN ? ISOTOP_STATE_NONE : row->fd_state;
	row->oldest_state = ISOTOP_STATE_NONE;
}

static void describe_usage(struct isotop_total *row, const struct total_group *group)
{
	row->cpu_seconds = (double)group->usage[USAGE_CPU_NS] / NS_PER_SECOND;
	row->cpu_percent = 100 * group->rates[USAGE_CPU_NS] / NS_PER_SECOND;
	row->minor_faults = group->usage[USAGE_MINOR_FAULTS];
	row->minor_fault_rate = group->rates[USAGE_MINOR_FAULTS];
	row->major_faults = group->usage[USAGE_MAJOR_FAULTS];
	row->major_fault_rate = group->rates[USAGE_MAJOR_FAULTS];
	row->read_bytes = group->usage[USAGE_READ_BYTES];
	row->read_rate = group->rates[USAGE_READ_BYTES];
	row->write_bytes = group->usage[USAGE_WRITE_BYTES];
	row->write_rate = group->rates[USAGE_WRITE_BYTES];
	row->tcp_send_bytes = group->usage[USAGE_TCP_SEND];
	row->tcp_send_rate = group->rates[USAGE_TCP_SEND];
	row->tcp_recv_bytes = group->usage[USAGE_TCP_RECV];
	row->tcp_recv_rate = group->rates[USAGE_TCP_RECV];
	row->udp_send_bytes = group->usage[USAGE_UDP_SEND];
	row->udp_send_rate = group->rates[USAGE_UDP_SEND];
	row->udp_recv_bytes = group->usage[USAGE_UDP_RECV];
	row->udp_recv_rate = group->rates[USAGE_UDP_RECV];
}

static void add_row(struct isotop_scan *scan, const struct total_group *group, bool has_rates,
		    bool may_lack_members)
{
	const struct isotop_snapshot *snapshot = scan_sample(scan)->snapshot;
	struct isotop_total *row = scan_add_copy(scan, 0, ISOTOP_NO_PROCESS, &group->row);

	if (!row)
		return;
	row->reading.state = ISOTOP_STATE_KNOWN;
	row->reading.time_ns = isotop_snapshot_time_ns(snapshot);
	row->reading.partial |= may_lack_members;
	row->group = group->name;
	row->group_state = group->name_state;
	if (!row->members)
		describe_empty(row, snapshot);
	describe_usage(row, group);
	if (group->has_read_io)
		row->io_state = ISOTOP_STATE_KNOWN;
	row->net_state = snapshot_source_state(snapshot, ISOTOP_SOURCE_NET_ACCOUNTING);
	row->rate_state = has_rates ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_PENDING;
	row->io_rate_state = row->io_state == ISOTOP_STATE_KNOWN ? row->rate_state : row->io_state;
	row->net_rate_state =
		row->net_state == ISOTOP_STATE_KNOWN ? row->rate_state : row->net_state;
}

/* Without the columns of the rules, every named group would look as if it were down. */
static int check_sources(struct isotop_scan *scan, uint64_t sources)
{
	const struct isotop_snapshot *snapshot = scan_sample(scan)->snapshot;

	for (; sources; sources &= sources - 1) {
		const struct isotop_source *source =
			schema_source(isotop_snapshot_schema(snapshot), sources);
		enum isotop_state state = snapshot_source_state(snapshot, source->bit);

		if (state == ISOTOP_STATE_PENDING)
			return -EAGAIN;
		if (state == ISOTOP_STATE_KNOWN)
			continue;
		isotop_scan_explain(scan, "its rules need %s, which is %s", source->name,
				    state == ISOTOP_STATE_OFF ? "switched off" : "missing");
		return state == ISOTOP_STATE_UNREADABLE ? -EIO : -ENODEV;
	}
	return 0;
}

static int scan_totals(struct isotop_scan *scan, void *state)
{
	struct totals *totals = state;
	struct total_groups *groups = &totals->groups;
	const struct sample *sample = scan_sample(scan);
	int64_t now_ns = isotop_snapshot_time_ns(sample->snapshot);
	CLEANUP(free_pointer)
	struct total_group **placed = calloc(isotop_snapshot_process_count(sample->snapshot) + 1,
					     sizeof(struct total_group *));

	groups->failed = groups->overflowed = false;
	if (!placed || ledger_update(&totals->ledger, scan, placed) < 0 || groups->failed)
		return -ENOMEM;
	total_groups_measure(groups, now_ns, sample->advances);

	int error = check_sources(scan, isotop_query_sources(totals->rules.query));

	if (error)
		return error;
	if (groups->overflowed) {
		isotop_scan_explain(scan, "groups beyond totals.max_groups are summed in (other)");
		total_groups_make_room(groups, now_ns);
	}
	for (size_t i = 0; i < groups->listed.count; i++)
		total_groups_at(groups, i)->row = (struct isotop_total){ 0 };

	size_t waiting = add_members(sample->snapshot, placed);

	if (waiting)
		isotop_scan_explain(scan, "the group of %zu %s is not known yet", waiting,
				    waiting == 1 ? "process" : "processes");
	for (size_t i = 0; i < groups->listed.count; i++)
		add_row(scan, total_groups_at(groups, i), groups->has_rates, waiting > 0);
	return 0;
}

size_t isotop_snapshot_total_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_TOTALS, 0);
}

const struct isotop_total *isotop_snapshot_total(const struct isotop_snapshot *snapshot,
						 size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_TOTALS, 0, index);
}

#define COLUMN(...) ISOTOP_COLUMN(isotop_total, __VA_ARGS__)
#define COLUMN_IN(...) ISOTOP_COLUMN_IN(isotop_total, __VA_ARGS__)

static const struct isotop_column columns[] = {
	COLUMN_IN(group, group, "", 0, "The name of a rule, or a value of the column in totals.by"),
	COLUMN(members, "", ISOTOP_AMOUNT, "The processes in the group now, without zombies"),
	COLUMN(rss_bytes, "bytes", ISOTOP_AMOUNT, "The sum of their resident memory"),
	COLUMN(thread_count, "", ISOTOP_AMOUNT, "Their threads"),
	COLUMN_IN(fd, fd_count, "", ISOTOP_AMOUNT, "Their descriptors; needs open_files"),
	COLUMN_IN(fullest_fd, fullest_fd_percent, "percent", 0,
		  "How near any member is to its limit of descriptors; needs open_files"),
	COLUMN_IN(oldest, oldest_started_unix, "unix", 0, "When the oldest member started"),
	COLUMN(cpu_seconds, "seconds", ISOTOP_COUNTER, "CPU time of members, past and present"),
	COLUMN_IN(rate, cpu_percent, "percent", ISOTOP_AMOUNT, "Its growth, of one core"),
	COLUMN(minor_faults, "", ISOTOP_COUNTER, "Their page faults that needed no I/O"),
	COLUMN(major_faults, "", ISOTOP_COUNTER, "Their page faults that needed I/O"),
	COLUMN_IN(rate, minor_fault_rate, "1/s", ISOTOP_AMOUNT, "Minor faults"),
	COLUMN_IN(rate, major_fault_rate, "1/s", ISOTOP_AMOUNT, "Major faults"),
	COLUMN_IN(io, read_bytes, "bytes", ISOTOP_COUNTER, "Read from storage"),
	COLUMN_IN(io, write_bytes, "bytes", ISOTOP_COUNTER, "Written to storage"),
	COLUMN_IN(io_rate, read_rate, "bytes/s", ISOTOP_AMOUNT, "Reading from storage"),
	COLUMN_IN(io_rate, write_rate, "bytes/s", ISOTOP_AMOUNT, "Writing to storage"),
	COLUMN_IN(net, tcp_send_bytes, "bytes", ISOTOP_COUNTER,
		  "Sent over TCP; needs net_accounting"),
	COLUMN_IN(net, tcp_recv_bytes, "bytes", ISOTOP_COUNTER, "Received over TCP"),
	COLUMN_IN(net, udp_send_bytes, "bytes", ISOTOP_COUNTER, "Sent over UDP"),
	COLUMN_IN(net, udp_recv_bytes, "bytes", ISOTOP_COUNTER, "Received over UDP"),
	COLUMN_IN(net_rate, tcp_send_rate, "bytes/s", ISOTOP_AMOUNT, "Sending over TCP"),
	COLUMN_IN(net_rate, tcp_recv_rate, "bytes/s", ISOTOP_AMOUNT, "Receiving over TCP"),
	COLUMN_IN(net_rate, udp_send_rate, "bytes/s", ISOTOP_AMOUNT, "Sending over UDP"),
	COLUMN_IN(net_rate, udp_recv_rate, "bytes/s", ISOTOP_AMOUNT, "Receiving over UDP"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "totals",
	  .description = "Sums over groups of processes, with counters that never fall",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_total),
	  .flags = ISOTOP_TABLE_METRICS | TABLE_SKIPS_COLUMNS,
	  .keys = "group",
	  .default_columns =
		  "group members cpu_percent cpu_seconds rss_bytes read_rate write_rate thread_count *" },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "totals.by",
	  .default_value = "",
	  .description = "A column of processes: each of its values is a group of totals" },
	{ .name = "totals.group",
	  .default_value = "",
	  .description =
		  "NAME:CONDITION, a group of totals. Each value adds a rule, and the first match wins" },
	{ .name = "totals.max_groups",
	  .default_value = "500",
	  .description = "How many groups totals.by can make; the rest are summed in (other)",
	  .minimum = 1,
	  .maximum = 100000 },
	{ 0 },
};

const struct isotop_source totals_source = {
	.name = "totals",
	.description = "Groups of processes, with what the members that have exited used",
	.bit = ISOTOP_SOURCE_TOTALS,
	.flags = SOURCE_INLINE,
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_totals,
	.teardown = teardown,
};
