/*
 * The source `net_accounting`: the hooks keep an account for each process, and a scan copies them.
 */
#include <isotop/net_accounting.h>

#include "model/snapshot.h"
#include "os/clock.h"
#include "scan/rate_table.h"
#include "scan/scan.h"
#include "scan/scan_feature.h"

enum { PROCESSES };

struct accounting {
	struct hooks hooks;
	void *rates;
	struct buffer failure; /* Why the hooks have been given up. */
	struct vector keys;
	struct vector accounts; /* In the order of their processes. */
	int64_t read_ns;
	struct hook_losses losses;
	uint64_t skipped;
	uint64_t skipped_ticks; /* When that last grew. */
};

static int compare_accounts(const void *left, const void *right)
{
	const struct hook_identity *one = &((const struct net_account *)left)->process;
	const struct hook_identity *other = &((const struct net_account *)right)->process;

	return one->pid != other->pid ? COMPARE(one->pid, other->pid) :
					COMPARE(one->start_ticks, other->start_ticks);
}

static int open_hooks(struct isotop_scan *scan, struct accounting *accounting,
		      const struct hook_scope *scope)
{
	struct buffer *reason = &accounting->failure;
	int64_t capacity = isotop_scan_option_number(scan, "net_accounting.max_processes");
	int error = scan_prepare_hooks(scan, &accounting->hooks, reason);

	if (!error)
		error = hooks_open(&accounting->hooks, FEATURE_NET_HOOKS, (uint32_t)capacity, scope,
				   reason);
	if (strstr(buffer_text(reason), "does not load"))
		buffer_add(reason, "; it needs the tracepoints sock_send_length and "
				   "sock_recv_length of Linux 6.3");
	return error;
}

static int read_accounts(struct accounting *accounting, const struct hook_scope *scope)
{
	uint64_t skipped = 0;
	int error = hooks_follow(&accounting->hooks, scope);

	accounting->read_ns = isotop_now_ns();
	if (!error)
		error = feature_map_list(accounting->hooks.feature, HOOK_RESULTS_MAP,
					 &accounting->keys, &accounting->accounts);
	if (!error)
		error = hooks_read_losses(&accounting->hooks, &accounting->losses, &skipped);
	if (error) {
		buffer_format(&accounting->failure, "the BPF hooks stopped working: %s",
			      hooks_error_text(&accounting->hooks, error));
		return error;
	}
	hooks_make_room(&accounting->hooks, &accounting->losses, HOOK_RESULTS_MAP,
			sizeof(struct net_account), NULL);
	if (skipped > accounting->skipped)
		accounting->skipped_ticks = clock_boot_ticks(isotop_now_ns());
	accounting->skipped = skipped;
	vector_sort(&accounting->accounts, compare_accounts);
	return 0;
}

/* A lack of memory or descriptors costs one scan. Any other failure is final. */
static int consult_hooks(struct isotop_scan *scan, struct accounting *accounting)
{
	const struct hook_scope scope = scan_hook_scope(scan);
	int error = accounting->failure.length ? -ENODEV : 0;

	if (!error && !accounting->hooks.feature)
		error = open_hooks(scan, accounting, &scope);
	if (!error)
		error = read_accounts(accounting, &scope);
	if (!error)
		return 0;
	isotop_scan_explain(scan, "%s", buffer_text(&accounting->failure));
	if (error_is_exhaustion(error)) {
		buffer_clear(&accounting->failure);
		return error;
	}
	hooks_close(&accounting->hooks);
	return -ENODEV;
}

static bool may_lack_bytes(const struct accounting *accounting, const struct net_account *account,
			   uint64_t start_ticks)
{
	if (accounting->skipped && start_ticks <= accounting->skipped_ticks)
		return true;
	if (account)
		return account->partial;
	return accounting->losses.refusals && start_ticks <= accounting->losses.refusal_ticks;
}

static int add_part(struct isotop_scan *scan, const struct accounting *accounting,
		    struct rate_round *rates, size_t process)
{
	const struct isotop_identity *identity = isotop_scan_process(scan, process);
	const struct net_account blank = { .process = { identity->start_ticks, identity->pid, 0 } };
	const struct net_account *found =
		vector_search(&accounting->accounts, &blank, compare_accounts);
	const struct isotop_net_accounting *before =
		scan_part(scan, ISOTOP_SOURCE_NET_ACCOUNTING, PROCESSES, process);
	struct isotop_net_accounting *part = isotop_scan_add(scan, PROCESSES, process);

	if (!part)
		return -ENOMEM;
	if (found) {
		part->tcp_send_bytes = found->bytes[NET_TCP_SEND];
		part->tcp_recv_bytes = found->bytes[NET_TCP_RECV];
		part->udp_send_bytes = found->bytes[NET_UDP_SEND];
		part->udp_recv_bytes = found->bytes[NET_UDP_RECV];
	} else if (before && before->reading.state == ISOTOP_STATE_KNOWN) {
		/* An account goes with its process, and the counters must not fall. */
		part->tcp_send_bytes = before->tcp_send_bytes;
		part->tcp_recv_bytes = before->tcp_recv_bytes;
		part->udp_send_bytes = before->udp_send_bytes;
		part->udp_recv_bytes = before->udp_recv_bytes;
	}
	part->reading.time_ns = accounting->read_ns;
	part->reading.partial = may_lack_bytes(accounting, found, identity->start_ticks);

	const struct rated_counter counters[] = {
		{ &part->tcp_send_bytes, &part->tcp_send_rate, &part->accounted_rate_state },
		{ &part->tcp_recv_bytes, &part->tcp_recv_rate, &part->accounted_rate_state },
		{ &part->udp_send_bytes, &part->udp_send_rate, &part->accounted_rate_state },
		{ &part->udp_recv_bytes, &part->udp_recv_rate, &part->accounted_rate_state },
	};

	return rate_round_update(rates, &blank.process, sizeof(blank.process), accounting->read_ns,
				 counters, COUNT_OF(counters));
}

static int scan_accounts(struct isotop_scan *scan, void *state)
{
	struct accounting *accounting = state;
	int error = consult_hooks(scan, accounting);

	if (error)
		return error;

	CLEANUP(rate_round_end) struct rate_round rates = rate_round_begin(scan, accounting->rates);

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++)
		error = add_part(scan, accounting, &rates, i);
	if (accounting->losses.refusals)
		isotop_scan_explain(scan, "its table has been full, so some processes lack bytes: "
					  "raise net_accounting.max_processes");
	if (accounting->skipped)
		isotop_scan_explain(scan, "the kernel has left out %llu runs of the hooks",
				    (unsigned long long)accounting->skipped);
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct accounting *accounting = malloc(sizeof(*accounting));

	if (!accounting)
		return -ENOMEM;
	*accounting = (struct accounting){ .keys = VECTOR(struct hook_key),
					   .accounts = VECTOR(struct net_account) };

	int error = rate_table_setup(scan, &accounting->rates);

	if (error)
		free(accounting);
	else
		*state = accounting;
	return error;
}

static void teardown(void *state)
{
	struct accounting *accounting = state;

	hooks_free(&accounting->hooks);
	rate_table_teardown(accounting->rates);
	buffer_free(&accounting->failure);
	vector_free(&accounting->keys);
	vector_free(&accounting->accounts);
	free(accounting);
}

const struct isotop_net_accounting *
isotop_snapshot_net_accounting(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_NET_ACCOUNTING, PROCESSES, process);
}

#define BYTES(name, text) ISOTOP_COLUMN(isotop_net_accounting, name, "bytes", ISOTOP_COUNTER, text)
#define RATE(name, text)                                                                        \
	ISOTOP_COLUMN_IN(isotop_net_accounting, accounted_rate, name, "bytes/s", ISOTOP_AMOUNT, \
			 text)

static const struct isotop_column columns[] = {
	BYTES(tcp_send_bytes, "Sent over TCP since the process or the source began"),
	BYTES(tcp_recv_bytes, "Received over TCP since the process or the source began"),
	BYTES(udp_send_bytes, "Sent over UDP since the process or the source began"),
	BYTES(udp_recv_bytes, "Received over UDP since the process or the source began"),
	RATE(tcp_send_rate, "Sent over TCP"),
	RATE(tcp_recv_rate, "Received over TCP"),
	RATE(udp_send_rate, "Sent over UDP"),
	RATE(udp_recv_rate, "Received over UDP"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[PROCESSES] = { .extends = "processes",
			.columns = columns,
			.row_size = sizeof(struct isotop_net_accounting) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "net_accounting.max_processes",
	  .default_value = "32768",
	  .description =
		  "How many processes that have used the network can have an account at once",
	  .minimum = 1,
	  .maximum = 1 << 22 },
	{ 0 },
};

const struct isotop_source net_accounting_source = {
	.name = "net_accounting",
	.description = "Every TCP and UDP byte of each process, counted in the kernel",
	.bit = ISOTOP_SOURCE_NET_ACCOUNTING,
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_accounts,
	.teardown = teardown,
};
