#include "sources/sockets/missed_traffic.h"

#include <isotop/net_accounting.h>

#include "scan/scan_state.h"
#include "util/map.h"
#include "util/rate.h"
#include "util/vector.h"

struct process_mark {
	int32_t pid; /* First, so that compare_ids() takes it. */
	bool missed;
	uint64_t cpu_ns;
};

struct network_mark {
	uint64_t fingerprint; /* Of its counters. */
	bool is_read;	      /* In this scan. Otherwise the fingerprint is an earlier one's. */
	bool has_changed;
};

struct missed_traffic {
	struct vector processes;
	struct map networks; /* By their numbers. */
	int64_t time_ns;

	/* Only during its scan. */
	struct isotop_scan *scan;
	const struct missed_traffic *before; /* May be NULL. */
	struct buffer text;
	bool failed;
};

/* Hash the numbers from the `first` to the `last`, counted from 0, that follow a prefix. */
static uint64_t hash_counters(uint64_t hash, const char *text, const char *prefix, int first,
			      int last)
{
	const char *cursor = strstr(text, prefix);

	/* In `snmp`, a line of names comes before the line of numbers. */
	if (cursor && strchr(prefix, ':'))
		cursor = strstr(cursor + 1, prefix);
	if (!cursor)
		return hash;
	cursor += strlen(prefix);
	for (int field = 0; field <= last; field++) {
		cursor += strspn(cursor, " \t");

		size_t length = strcspn(cursor, " \n");

		if (field >= first)
			hash = hash_on(hash, hash_bytes(cursor, length));
		cursor += length;
	}
	return hash;
}

/* False if the process has gone, or the proc root has no counters. */
static bool read_fingerprint(struct missed_traffic *missed, int32_t pid, uint64_t *fingerprint)
{
	int proc = isotop_scan_proc_fd(missed->scan);
	struct buffer *text = &missed->text;

	if (file_read(proc, proc_path(pid, "net/snmp").text, text) < 0)
		return false;

	/* From ActiveOpens to CurrEstab; InDatagrams; OutDatagrams. */
	uint64_t hash = hash_counters(0, text->text, "\nTcp:", 4, 8);

	hash = hash_counters(hash, text->text, "\nUdp:", 0, 0);
	hash = hash_counters(hash, text->text, "\nUdp:", 3, 3);
	if (file_read(proc, proc_path(pid, "net/snmp6").text, text) == 0) {
		hash = hash_counters(hash, text->text, "\nUdp6InDatagrams", 0, 0);
		hash = hash_counters(hash, text->text, "\nUdp6OutDatagrams", 0, 0);
	}
	*fingerprint = hash;
	return true;
}

/* Reads the namespace if the process has run, or the namespace is new. */
static bool may_have_missed(struct missed_traffic *missed, int32_t pid, uint64_t netns,
			    bool has_run)
{
	const struct network_mark *before =
		missed->before ? map_find(&missed->before->networks, &netns) : NULL;
	struct network_mark *network = map_insert(&missed->networks, &netns);

	if (!network) {
		missed->failed = true;
		return false;
	}
	if (!network->is_read && before)
		network->fingerprint = before->fingerprint;
	if (!network->is_read && (has_run || !before)) {
		network->is_read = read_fingerprint(missed, pid, &network->fingerprint);
		network->has_changed = before && network->fingerprint != before->fingerprint;
	}
	return has_run && network->has_changed;
}

static bool take_accounted_rates(const struct isotop_scan *scan, size_t process,
				 struct isotop_process_traffic *part)
{
	const struct isotop_net_accounting *account =
		scan_part(scan, ISOTOP_SOURCE_NET_ACCOUNTING, 0, process);

	if (!account || account->accounted_rate_state != ISOTOP_STATE_KNOWN)
		return false;
	part->reading = account->reading;
	part->net_send_rate = account->tcp_send_rate + account->udp_send_rate;
	part->net_recv_rate = account->tcp_recv_rate + account->udp_recv_rate;
	part->net_rate_state = ISOTOP_STATE_KNOWN;
	return true;
}

void missed_traffic_correct(struct missed_traffic *missed, size_t process,
			    const struct isotop_process_sockets *sockets,
			    struct isotop_process_traffic *part)
{
	if (take_accounted_rates(missed->scan, process, part) ||
	    sockets->netns_state != ISOTOP_STATE_KNOWN)
		return;

	struct process_mark mark = { .pid = isotop_scan_process(missed->scan, process)->pid };
	const struct process_mark *before =
		missed->before ? vector_search(&missed->before->processes, &mark, compare_ids) :
				 NULL;

	mark.cpu_ns = scan_cpu_clock(missed->scan, process, before ? before->cpu_ns : 0);

	bool has_run = !before || !mark.cpu_ns || mark.cpu_ns != before->cpu_ns;

	mark.missed = may_have_missed(missed, mark.pid, sockets->netns, has_run);
	/* A scan that comes this soon repeats the rates of the one before. */
	if (before && missed->time_ns - missed->before->time_ns < RATE_SHORTEST_NS)
		mark.missed |= before->missed;
	missed->failed |= vector_append(&missed->processes, &mark) < 0;
	part->reading.partial |= mark.missed && part->net_rate_state == ISOTOP_STATE_KNOWN;
}

struct missed_traffic *missed_traffic_begin(struct isotop_scan *scan)
{
	struct missed_traffic *missed = malloc(sizeof(*missed));

	if (missed)
		*missed = (struct missed_traffic){
			.processes = VECTOR(struct process_mark),
			.networks = MAP(uint64_t, struct network_mark),
			.time_ns = isotop_now_ns(),
			.scan = scan,
			.before = scan_state_of(scan, ISOTOP_SOURCE_SOCKET_TRAFFIC),
		};
	return missed;
}

static void release(void *state)
{
	struct missed_traffic *missed = state;

	vector_free(&missed->processes);
	map_free(&missed->networks);
	free(missed);
}

int missed_traffic_end(struct missed_traffic *missed)
{
	if (!missed)
		return -ENOMEM;

	bool failed = missed->failed;

	buffer_free(&missed->text);
	return scan_keep_state(missed->scan, missed, release) < 0 || failed ? -ENOMEM : 0;
}
