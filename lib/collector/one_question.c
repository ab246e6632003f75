/* One snapshot for one query, from a collector that does no more than the answer needs. */
#include <isotop/file_locks.h>
#include <isotop/handles.h>
#include <isotop/life_events.h>
#include <isotop/memory_detail.h>
#include <isotop/net_accounting.h>
#include <isotop/open_files.h>
#include <isotop/pipes.h>

#include "collector/collector_internal.h"
#include "os/privilege.h"
#include "query/plan.h"

/*
 * With about so many descriptors to list, BPF saves the time that its load takes. It saves less
 * where only their links are needed, as for sockets.
 */
#define DESCRIPTORS_WORTH_BPF 10000
#define LINKS_WORTH_BPF 25000

static bool bpf_pays(const struct isotop_options *options)
{
	CLEANUP(close_fd)
	int proc = file_open_directory(AT_FDCWD, options_text(options, "proc_root"));
	uint64_t demand;
	struct switches switches = demand_switches(options, &demand);
	int64_t open_files;

	if (demand & ~switches.without & (ISOTOP_SOURCE_LIFE_EVENTS | ISOTOP_SOURCE_NET_ACCOUNTING))
		return true;
	/* Without that, only BPF shows other users' I/O and descriptors. */
	if (!privilege_opens_all_processes())
		return true;

	uint64_t on = demand_resolve(options->schema, switches, demand);
	bool needs_only_links = !(on & (ISOTOP_SOURCE_OPEN_FILES | ISOTOP_SOURCE_FILE_LOCKS |
					ISOTOP_SOURCE_PIPES | ISOTOP_SOURCE_HANDLES));

	return (on & SOURCE_DESCRIPTORS) && !options_have_scope(options) &&
	       file_read_number(proc, "sys/fs/file-nr", &open_files) == 0 &&
	       open_files >= (needs_only_links ? LINKS_WORTH_BPF : DESCRIPTORS_WORTH_BPF);
}

/* Fingerprints serve a second cycle, and sock_diag picks the connections of a port by itself. */
static unsigned unlikely_features(const struct isotop_query *query,
				  const struct isotop_options *options)
{
	unsigned features = 0;

	if (!query_needs_interval(query) &&
	    !(isotop_query_sources(query) & ISOTOP_SOURCE_MEMORY_DETAIL))
		features |= FEATURE_BIT(FEATURE_FILE_FINGERPRINTS);
	if (options_number(options, "sockets.local_port") ||
	    options_number(options, "sockets.remote_port"))
		features |= FEATURE_BIT(FEATURE_CONNECTIONS);
	return features;
}

static int new_collector(struct isotop_query *query, const struct isotop_options *given,
			 struct isotop_collector **out)
{
	struct isotop_options *options;
	int error = options_copy(given, &options);

	if (error)
		return error;
	error = isotop_query_configure(query, options);
	if (!error)
		error = query_narrow_options(query, options);
	if (!error && !query_shows_health(query) &&
	    strcmp(options_text(options, "frame_path"), "auto") == 0 && !bpf_pays(options))
		error = isotop_options_set(options, "frame_path", "cpuclock");
	if (!error)
		error = collector_new(options, unlikely_features(query, options), out);
	isotop_options_free(options);
	return error;
}

/* memory_detail reads the largest processes, which need not be those that the query picks. */
static int read_picked(struct isotop_collector *collector, const struct isotop_query *query,
		       uint64_t unread, int64_t deadline_ns, struct isotop_snapshot **snapshot)
{
	CLEANUP(buffer_free) struct buffer pids = { 0 };
	struct isotop_snapshot *first = *snapshot;
	int error = query_list_picked(query, first, unread, &pids);

	if (error || !pids.length ||
	    strcmp(pids.text, options_text(collector->options, "focus")) == 0)
		return error;
	error = isotop_collector_set_option(collector, "focus", pids.text);
	if (!error)
		error = collector_complete(collector, deadline_ns);
	if (!error)
		error = isotop_collector_rejoin(collector, first, snapshot);
	if (!error)
		isotop_snapshot_unref(first);
	return error;
}

/* The focus narrows every demanded source, so none of them can say which processes come into it. */
int isotop_query_focus(const struct isotop_query *query, struct isotop_collector *collector,
		       int timeout_ms, struct isotop_snapshot **snapshot)
{
	const struct isotop_source *source;
	uint64_t demanded = 0;

	for (size_t i = 0; (source = isotop_schema_source(collector->options->schema, i)); i++)
		demanded |= source->flags & ISOTOP_ON_BY_DEFAULT ? 0 : source->bit;
	return read_picked(collector, query, demanded, clock_deadline(timeout_ms), snapshot);
}

int isotop_query_snapshot(struct isotop_query *query, const struct isotop_options *options,
			  int interval_ms, int timeout_ms, struct isotop_snapshot **out)
{
	int64_t asked_ns = isotop_now_ns();
	struct isotop_snapshot *snapshot = NULL;
	struct isotop_collector *collector;
	int error = query && out && interval_ms >= 0 ? new_collector(query, options, &collector) :
						       -EINVAL;

	if (error)
		return error;

	int64_t deadline_ns =
		timeout_ms < 0 ? NO_DEADLINE : clock_deadline(timeout_ms) + interval_ms * NS_PER_MS;

	error = collector_settle(collector, query, asked_ns, interval_ms, timeout_ms, &snapshot);
	if (!error && !*options_text(collector->options, "focus"))
		error = read_picked(collector, query, ISOTOP_SOURCE_MEMORY_DETAIL, deadline_ns,
				    &snapshot);
	isotop_collector_free(collector);
	if (error)
		isotop_snapshot_unref(snapshot);
	else
		*out = snapshot;
	return error;
}
