#include "collector/totals_ledger.h"

#include <fcntl.h>
#include <isotop/life_events.h>
#include <isotop/net_accounting.h>
#include <math.h>

#include "frame/turnover.h"
#include "model/snapshot.h"
#include "os/clock.h"

#define ROUND_NS NS_PER_SECOND
/* Reused pids can make a circle of parents. */
#define MOST_ANCESTORS 64

/* One usage of a process together with its reaped descendants. */
struct balance {
	uint64_t counter; /* What the kernel last showed. */
	uint64_t credited;
	/* The two when the round began. */
	uint64_t earlier_counter;
	uint64_t earlier_credited;
};

struct account {
	uint64_t start_ticks;
	int32_t pid;
	int32_t ppid;
	struct total_group *group; /* NULL while unknown. */
	bool is_placed;		   /* A row has given its group, and not only events. */
	bool has_io_baseline;
	bool has_reaped; /* Just before its last row. */
	bool is_closed;	 /* Its parent's account has taken over. It is kept for late events. */
	uint64_t closed_round;
	uint64_t seen_sample;
	int64_t left_scope_ns; /* When it was found alive outside the scope, or 0. */
	uint64_t children_faults;
	uint64_t own[USAGES]; /* What has been credited of its own usage. */
	struct balance balances[INHERITED_USAGES];
};

static bool is_io(enum usage usage)
{
	return usage == USAGE_READ_BYTES || usage == USAGE_WRITE_BYTES;
}

static uint64_t ns_from_seconds(double seconds)
{
	return (uint64_t)llround(seconds * NS_PER_SECOND);
}

static struct account *account_at(const struct ledger *ledger, size_t index)
{
	return *(struct account **)vector_at(&ledger->accounts, index);
}

static struct account *find_account(const struct ledger *ledger, int32_t pid)
{
	struct account **found = map_find(&ledger->by_pid, &pid);

	return found ? *found : NULL;
}

static struct account *open_account(struct ledger *ledger, int32_t pid, uint64_t start_ticks)
{
	struct account *account = malloc(sizeof(*account));
	struct account **slot = NULL;

	if (!account || vector_reserve(&ledger->accounts, ledger->accounts.count + 1) < 0 ||
	    !(slot = map_insert(&ledger->by_pid, &pid))) {
		free(account);
		return NULL;
	}
	*account = (struct account){ start_ticks, pid, .has_io_baseline = true };
	*(struct account **)vector_at(&ledger->accounts, ledger->accounts.count++) = account;
	return *slot = account;
}

/* Bring the process's own usage up to `amount`. */
static void credit_own(struct account *account, struct total_group *group, enum usage usage,
		       uint64_t amount)
{
	uint64_t growth = excess(amount, account->own[usage]);

	account->own[usage] += growth;
	group->usage[usage] += growth;
	if (usage < INHERITED_USAGES)
		account->balances[usage].credited += growth;
}

/* Bring its usage with its descendants' up to `amount`. */
static void credit_surplus(struct account *account, enum usage usage, uint64_t amount)
{
	uint64_t surplus = excess(amount, account->balances[usage].credited);

	account->balances[usage].credited += surplus;
	account->group->usage[usage] += surplus;
	if (is_io(usage))
		account->own[usage] += surplus;
}

/* The nearest ancestor whose account is open, or NULL. */
static struct account *find_heir(const struct ledger *ledger, struct account *account)
{
	struct account *heir = find_account(ledger, account->ppid);

	for (int steps = 0; heir && heir->is_closed; steps++)
		heir = steps < MOST_ANCESTORS ? find_account(ledger, heir->ppid) : NULL;
	if (!heir || heir == account)
		return NULL;
	account->ppid = heir->pid;
	return heir;
}

static void pass_on(const struct ledger *ledger, struct account *account)
{
	struct account *heir = find_heir(ledger, account);

	for (enum usage usage = 0; usage < INHERITED_USAGES; usage++) {
		if (heir)
			heir->balances[usage].credited += account->balances[usage].credited;
		account->balances[usage] = (struct balance){ 0 };
	}
}

/* A process that has only left the scope keeps its account, as a member may yet reap it. */
static void close_if_gone(struct ledger *ledger, struct isotop_scan *scan, struct account *account)
{
	if (scan_is_scoped(scan) && find_account(ledger, account->pid) == account &&
	    procfs_has_process(scan_procfs(scan), account->pid)) {
		if (!account->left_scope_ns)
			account->left_scope_ns = isotop_now_ns();
		return;
	}
	account->is_closed = true;
	account->closed_round = ledger->rounds;
	pass_on(ledger, account);
}

/* What a row shows. The kernel does not tell a process's own I/O from its reaped children's. */
struct shown {
	uint64_t own[USAGES];
	uint64_t with_children[INHERITED_USAGES];
	bool has_io;
	bool has_net;
};

static struct shown read_row(const struct isotop_snapshot *snapshot, size_t index)
{
	const struct isotop_process *row = isotop_snapshot_process(snapshot, index);
	const struct isotop_net_accounting *net = isotop_snapshot_net_accounting(snapshot, index);
	uint64_t cpu_ns = ns_from_seconds(row->cpu_seconds);

	return (struct shown){
		{ cpu_ns, row->minor_faults, row->major_faults, row->read_bytes, row->write_bytes,
		  net->tcp_send_bytes, net->tcp_recv_bytes, net->udp_send_bytes,
		  net->udp_recv_bytes },
		{ cpu_ns + ns_from_seconds(row->children_cpu_seconds),
		  row->minor_faults + row->children_minor_faults,
		  row->major_faults + row->children_major_faults, row->read_bytes,
		  row->write_bytes },
		row->io_state == ISOTOP_STATE_KNOWN,
		net->reading.state == ISOTOP_STATE_KNOWN,
	};
}

static bool is_shown(const struct shown *shown, enum usage usage)
{
	return is_io(usage) ? shown->has_io : usage < INHERITED_USAGES || shown->has_net;
}

/* What a process had used before it came into view is credited to no group. */
static void set_baselines(struct account *account, const struct shown *shown, bool only_io)
{
	for (enum usage usage = 0; usage < USAGES; usage++) {
		if (!is_shown(shown, usage) || (only_io && !is_io(usage)))
			continue;
		account->own[usage] = shown->own[usage];
		if (usage < INHERITED_USAGES)
			account->balances[usage] = (struct balance){ shown->with_children[usage],
								     shown->with_children[usage] };
	}
	account->has_io_baseline = shown->has_io;
}

static void credit_row(struct account *account, const struct shown *shown)
{
	uint64_t children_faults =
		shown->with_children[USAGE_MINOR_FAULTS] - shown->own[USAGE_MINOR_FAULTS];
	bool has_reaped = children_faults != account->children_faults;
	/* I/O is read before the faults, so a child's can show one row later than its faults. */
	bool io_is_own = !has_reaped && !account->has_reaped;

	account->children_faults = children_faults;
	account->has_reaped = has_reaped;
	for (enum usage usage = 0; usage < USAGES; usage++) {
		if (!is_shown(shown, usage))
			continue;
		if (!is_io(usage))
			credit_own(account, account->group, usage, shown->own[usage]);
		else if (io_is_own)
			credit_own(account, account->group, usage,
				   account->own[usage] + excess(shown->own[usage],
								account->balances[usage].counter));
		if (usage < INHERITED_USAGES)
			account->balances[usage].counter = shown->with_children[usage];
	}
}

static struct account *take_row(struct ledger *ledger, struct isotop_scan *scan, size_t index)
{
	const struct isotop_snapshot *snapshot = scan_sample(scan)->snapshot;
	const struct isotop_process *row = isotop_snapshot_process(snapshot, index);
	const struct shown shown = read_row(snapshot, index);
	struct account *account = find_account(ledger, row->pid);
	bool came_into_view;

	if (account && account->start_ticks == row->start_ticks) {
		came_into_view = account->left_scope_ns || account->is_closed;
	} else {
		came_into_view = !ledger->last_ticks || row->start_ticks < ledger->last_ticks;
		account = open_account(ledger, row->pid, row->start_ticks);
		if (!account)
			return NULL;
	}
	if (came_into_view || (shown.has_io && !account->has_io_baseline))
		set_baselines(account, &shown, !came_into_view);
	/* net_accounting counts from 0 again when it is switched back on. */
	if (isotop_snapshot_net_accounting(snapshot, index)->reading.state == ISOTOP_STATE_OFF)
		memset(&account->own[INHERITED_USAGES], 0,
		       (USAGES - INHERITED_USAGES) * sizeof(*account->own));
	account->ppid = row->ppid;
	account->seen_sample = ledger->samples;
	account->left_scope_ns = 0;
	account->is_closed = false;

	struct total_group *group = total_rules_place(ledger->rules, snapshot, index);

	if (group) {
		account->group = group;
		account->is_placed = true;
	}
	/* Without a group, its usage waits in its counters, or goes to the parent that reaps it. */
	if (account->is_placed)
		credit_row(account, &shown);
	return account;
}

static void take_departures(struct ledger *ledger, struct isotop_scan *scan)
{
	const struct vector *departures = &scan_sample(scan)->turnover->departures;

	/* The frame knows who has adopted an orphan. */
	for (size_t i = 0; i < departures->count; i++) {
		const struct departure *departure = vector_at(departures, i);
		struct account *account = find_account(ledger, departure->pid);

		if (account && account->start_ticks == departure->start_ticks &&
		    departure->heir_pid)
			account->ppid = departure->heir_pid;
	}
	for (size_t i = 0; i < ledger->accounts.count; i++) {
		struct account *account = account_at(ledger, i);

		if (!account->is_closed && account->seen_sample != ledger->samples)
			close_if_gone(ledger, scan, account);
	}
}

static void credit_exit(const struct ledger *ledger, struct account *account,
			const struct isotop_life_event *event, int64_t time_ns)
{
	bool was_outside = account->left_scope_ns && time_ns > account->left_scope_ns;
	struct total_group *group = was_outside ? &ledger->rules->groups->nowhere : account->group;
	/* The usage of a late exit has gone to the parent's group already. */
	bool is_in_time = time_ns >= ledger->settled_until_ns;

	if (!group)
		return;
	if (is_in_time && event->cpu_state == ISOTOP_STATE_KNOWN)
		credit_own(account, group, USAGE_CPU_NS, ns_from_seconds(event->cpu_seconds));
	if (is_in_time && event->io_state == ISOTOP_STATE_KNOWN && account->has_io_baseline) {
		credit_own(account, group, USAGE_READ_BYTES, event->read_bytes);
		credit_own(account, group, USAGE_WRITE_BYTES, event->write_bytes);
		group->has_read_io = true;
	}
	if (event->net_state == ISOTOP_STATE_KNOWN) {
		credit_own(account, group, USAGE_TCP_SEND, event->tcp_send_bytes);
		credit_own(account, group, USAGE_TCP_RECV, event->tcp_recv_bytes);
		credit_own(account, group, USAGE_UDP_SEND, event->udp_send_bytes);
		credit_own(account, group, USAGE_UDP_RECV, event->udp_recv_bytes);
	}
}

/* A process that no row has shown starts in its parent's group. */
static struct account *open_for_event(struct ledger *ledger, const struct isotop_life_event *event)
{
	const struct account *parent = find_account(ledger, event->ppid);
	struct account *account = open_account(ledger, event->pid, event->start_ticks);

	if (account && parent) {
		account->group = parent->group;
		account->left_scope_ns = parent->left_scope_ns;
	}
	return account;
}

static int take_event(struct ledger *ledger, struct isotop_scan *scan, size_t index)
{
	const struct isotop_snapshot *snapshot = scan_sample(scan)->snapshot;
	const struct isotop_life_event *event = isotop_snapshot_life_event(snapshot, index);
	double age_seconds = isotop_snapshot_time_unix(snapshot) - event->time_unix;
	int64_t time_ns = isotop_snapshot_time_ns(snapshot) - llround(age_seconds * NS_PER_SECOND);
	struct account *account = find_account(ledger, event->pid);

	if (account && account->start_ticks > event->start_ticks)
		return 0;
	/* An estimated start can be a tick late. */
	if (!account || account->start_ticks + event->identity_estimated < event->start_ticks) {
		if (event->start_ticks < ledger->first_ticks || time_ns < ledger->settled_until_ns)
			return 0;
		account = open_for_event(ledger, event);
		if (!account)
			return -ENOMEM;
	}

	bool is_listed = account->seen_sample == ledger->samples;

	if (event->ppid_state == ISOTOP_STATE_KNOWN && !is_listed)
		account->ppid = event->ppid;
	if (!is_listed && strcmp(event->kind, "exec") == 0)
		account->is_placed = false;
	if (!account->is_placed)
		account->group =
			total_rules_place_event(ledger->rules, snapshot, index, account->group);
	if (strcmp(event->kind, "exit") != 0)
		return 0;
	credit_exit(ledger, account, event, time_ns);
	if (account->is_closed)
		pass_on(ledger, account);
	else if (!is_listed)
		close_if_gone(ledger, scan, account);
	return 0;
}

static bool exits_have_usage(const struct isotop_snapshot *snapshot)
{
	enum isotop_state state = snapshot_source_state(snapshot, ISOTOP_SOURCE_LIFE_EVENTS);

	for (const char *const *name = isotop_snapshot_missing(snapshot); *name; name++) {
		if (strcmp(*name, "exit_records") == 0)
			return false;
	}
	return state == ISOTOP_STATE_KNOWN || state == ISOTOP_STATE_PENDING;
}

static void balance_account(struct account *account, bool awaits_exits, bool ends_round,
			    uint64_t tick_ns)
{
	for (enum usage usage = 0; usage < INHERITED_USAGES; usage++) {
		struct balance *balance = &account->balances[usage];
		bool is_in_events = usage == USAGE_CPU_NS || is_io(usage);
		/* The children's user and system times are each cut to whole ticks. */
		uint64_t rounding = usage == USAGE_CPU_NS ? 2 * tick_ns : 0;

		if (!awaits_exits || !is_in_events)
			credit_surplus(account, usage, balance->counter);
		if (!ends_round)
			continue;
		credit_surplus(account, usage, balance->earlier_counter);
		balance->credited -= excess(balance->earlier_credited, balance->counter + rounding);
		balance->earlier_counter = balance->counter;
		balance->earlier_credited = balance->credited;
	}
}

static void balance_accounts(struct ledger *ledger, struct isotop_scan *scan)
{
	const struct sample *sample = scan_sample(scan);
	int64_t now_ns = isotop_snapshot_time_ns(sample->snapshot);
	bool awaits_exits = exits_have_usage(sample->snapshot);
	/* Only a sample that delivers has the events. */
	bool ends_round = sample->delivers && now_ns - ledger->round_began_ns >= ROUND_NS;
	struct account **all = ledger->accounts.items;
	size_t kept = 0;

	for (size_t i = 0; i < ledger->accounts.count; i++) {
		struct account *account = all[i];

		if (account->is_closed && ledger->rounds >= account->closed_round + 2) {
			if (find_account(ledger, account->pid) == account)
				map_remove(&ledger->by_pid, &account->pid);
			free(account);
			continue;
		}
		all[kept++] = account;
		if (!account->group)
			continue;
		account->group->used_ns = now_ns;
		if (account->is_placed && account->seen_sample == ledger->samples)
			balance_account(account, awaits_exits, ends_round,
					(uint64_t)scan_procfs(scan)->tick_ns);
	}
	ledger->accounts.count = kept;
	if (ends_round) {
		ledger->settled_until_ns =
			GREATEST(ledger->settled_until_ns, ledger->round_began_ns);
		ledger->round_began_ns = now_ns;
		ledger->rounds++;
	}
	if (!awaits_exits)
		ledger->settled_until_ns = now_ns;
}

int ledger_update(struct ledger *ledger, struct isotop_scan *scan, struct total_group **groups)
{
	const struct sample *sample = scan_sample(scan);

	if (!ledger->last_ticks) {
		ledger->first_ticks = clock_boot_ticks(sample->began_ns);
		ledger->round_began_ns = isotop_snapshot_time_ns(sample->snapshot);
		ledger->settled_until_ns = ledger->round_began_ns;
	}
	ledger->samples++;
	for (size_t i = 0; i < isotop_snapshot_process_count(sample->snapshot); i++) {
		const struct account *account = take_row(ledger, scan, i);

		if (!account)
			return -ENOMEM;
		groups[i] = account->is_placed ? account->group : NULL;
	}
	ledger->last_ticks = clock_boot_ticks(sample->began_ns);
	take_departures(ledger, scan);
	for (size_t i = 0; i < isotop_snapshot_life_event_count(sample->snapshot); i++) {
		if (take_event(ledger, scan, i) < 0)
			return -ENOMEM;
	}
	balance_accounts(ledger, scan);
	return 0;
}

struct ledger ledger_empty(struct total_rules *rules)
{
	return (struct ledger){ rules, VECTOR(struct account *), MAP(int32_t, struct account *) };
}

void ledger_free(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->accounts.count; i++)
		free(account_at(ledger, i));
	vector_free(&ledger->accounts);
	map_free(&ledger->by_pid);
}
