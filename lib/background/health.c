#include "background/health.h"

#include <math.h>

#include "background/background.h"

#define STALLED_PERIODS 10

static int add_row(struct snapshot_builder *builder, size_t table, const void *row)
{
	const struct isotop_schema *schema = isotop_snapshot_schema(builder->snapshot);

	return snapshot_builder_add_row(builder, schema_table_of(schema, SOURCE_HEALTH, table),
					ISOTOP_NO_PROCESS, row);
}

static int add_names(struct snapshot_builder *builder, const struct isotop_source *source,
		     const struct result *result, bool demanded)
{
	bool missing = result->state != ISOTOP_STATE_KNOWN;
	int error = 0;

	if (missing ? result->state != ISOTOP_STATE_PENDING : demanded)
		error = snapshot_builder_add_name(builder, source->name, missing);
	for (size_t i = 0; !error && i < result->notes.count; i++) {
		const struct note *note = vector_at(&result->notes, i);

		error = snapshot_builder_add_name(builder, note->name, note->missing);
	}
	return error;
}

static const char *status_word(const struct result *result, const struct result *stall)
{
	if (stall)
		return "stalled";
	if (!result || result->state == ISOTOP_STATE_PENDING)
		return "pending";
	if (result->state != ISOTOP_STATE_KNOWN)
		return "missing";
	return result->reason.length ? "partial" : "active";
}

int health_add_source(struct snapshot_builder *builder, const struct isotop_source *source,
		      struct result *result, const struct hindrance *hindrance, bool demanded)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	const struct result *stall = hindrance ? hindrance->stall : NULL;
	int64_t time_ns = isotop_snapshot_time_ns(builder->snapshot);

	if (snapshot_builder_join(builder, source, result) < 0 ||
	    (result && add_names(builder, source, result, demanded) < 0))
		return -ENOMEM;
	if (source->flags & SOURCE_INTERNAL)
		return 0;

	struct isotop_source_status status = {
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = time_ns },
		.name = source->name,
		.state = status_word(result, stall),
		.reason = result ? buffer_text(&result->reason) : "",
		.age_seconds = NAN,
		.latency_seconds = result ? seconds_from_ns(result->latency_ns) : NAN,
		.age_state = result ? result->state : ISOTOP_STATE_PENDING,
		.latency_state = result ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_PENDING,
	};

	/* A source that is missing has explained why, unless there was no memory for the words. */
	if (!*status.reason && strcmp(status.state, "missing") == 0)
		status.reason = "out of memory";
	if (stall)
		status.reason = stall->reason.length ? stall->reason.text : "out of memory";
	if (!stall && hindrance && hindrance->slowed_ns && result &&
	    result->state == ISOTOP_STATE_KNOWN) {
		buffer_format(&reason, "%s%sslowed by cpu_budget_percent: it runs every %lld s",
			      status.reason, *status.reason ? "; " : "",
			      (long long)ceil(seconds_from_ns(hindrance->slowed_ns)));
		if (reason.failed)
			return -ENOMEM;
		status.state = "partial";
		status.reason = reason.text;
	}
	if (result && result->state == ISOTOP_STATE_KNOWN)
		status.age_seconds = seconds_from_ns(GREATEST(time_ns - result->oldest_ns, 0));
	return add_row(builder, HEALTH_SOURCE_STATUS, &status);
}

/* Leaves `status` empty if all is well. */
static void write_status(const struct isotop_snapshot *snapshot,
			 const struct isotop_sampler *sampler, const struct isotop_extras *extras,
			 struct buffer *status)
{
	const struct isotop_source_status *source;

	if (!sampler->running) {
		buffer_add(status, "background sampler not running: slow sources are not updated");
		return;
	}
	for (size_t i = 0; (source = isotop_snapshot_source_status(snapshot, i)); i++) {
		if (strcmp(source->state, "stalled") == 0)
			buffer_format(
				status, "%s %s",
				status->length ? "," : "background sampler stalled:", source->name);
	}
	if (!status->length && extras->awaited_since_ns &&
	    sampler->reading.time_ns - extras->awaited_since_ns >
		    STALLED_PERIODS * extras->period_ns)
		buffer_format(status, "background sampler stalled: no cycle for %lld s",
			      (long long)ceil(sampler->quiet_seconds));
}

int health_add_sampler(struct snapshot_builder *builder, const struct isotop_extras *extras,
		       struct isotop_sampler sampler)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	int64_t time_ns = isotop_snapshot_time_ns(builder->snapshot);
	int64_t quiet_since_ns = extras->cycle ? extras->cycle_ended_ns : extras->started_ns;

	sampler.reading =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = time_ns };
	sampler.quiet_seconds = quiet_since_ns ? seconds_from_ns(time_ns - quiet_since_ns) : 0;
	sampler.last_cycle_seconds = extras->cycle ? sampler.quiet_seconds : NAN;
	sampler.last_cycle_state = extras->cycle ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_PENDING;
	sampler.running = sampler.running || extras->started_ns;
	write_status(builder->snapshot, &sampler, extras, &status);
	sampler.stalled = sampler.running && status.length > 0;
	sampler.status = buffer_text(&status);
	return status.failed ? -ENOMEM : add_row(builder, HEALTH_SAMPLER, &sampler);
}

const struct isotop_sampler *isotop_snapshot_sampler(const struct isotop_snapshot *snapshot)
{
	return snapshot_row_or_blank(snapshot, SOURCE_HEALTH, HEALTH_SAMPLER);
}

size_t isotop_snapshot_source_status_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, SOURCE_HEALTH, HEALTH_SOURCE_STATUS);
}

const struct isotop_source_status *
isotop_snapshot_source_status(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, SOURCE_HEALTH, HEALTH_SOURCE_STATUS, index);
}

const struct isotop_source_status *
isotop_snapshot_find_source_status(const struct isotop_snapshot *snapshot, const char *name)
{
	const struct isotop_source_status *status;
	size_t i = 0;

	while ((status = isotop_snapshot_source_status(snapshot, i)) &&
	       strcmp(status->name, name) != 0)
		i++;
	return status;
}

static const struct isotop_column sampler_columns[] = {
	ISOTOP_COLUMN(isotop_sampler, running, "", 0, "Whether the background thread runs"),
	ISOTOP_COLUMN(isotop_sampler, stalled, "", 0,
		      "Whether a source is stalled, or ten periods passed without a cycle"),
	ISOTOP_COLUMN_IN(isotop_sampler, last_cycle, last_cycle_seconds, "seconds", 0,
			 "Time since the last cycle ended"),
	ISOTOP_COLUMN(isotop_sampler, quiet_seconds, "seconds", 0,
		      "Time since the last cycle ended, or else since the thread started"),
	ISOTOP_COLUMN_IN(isotop_sampler, frame_path, frame_path, "", 0,
			 "How the processes were read: procfs, cpuclock or bpf"),
	ISOTOP_COLUMN_IN(isotop_sampler, frame_path, frame_path_reason, "", 0,
			 "What stands in the way of a faster path; empty if nothing does"),
	ISOTOP_COLUMN(isotop_sampler, status, "", 0,
		      "One line on what is wrong; empty if nothing is"),
	{ 0 },
};

static const struct isotop_column status_columns[] = {
	ISOTOP_COLUMN(isotop_source_status, name, "", 0, "The source"),
	ISOTOP_COLUMN(isotop_source_status, state, "", 0,
		      "pending, active, partial, missing or stalled"),
	ISOTOP_COLUMN(isotop_source_status, reason, "", 0, "What is lacking or stuck"),
	ISOTOP_COLUMN_IN(isotop_source_status, age, age_seconds, "seconds", 0,
			 "The age of its oldest row"),
	ISOTOP_COLUMN_IN(isotop_source_status, latency, latency_seconds, "seconds", 0,
			 "How long its last scan took"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[HEALTH_SAMPLER] = { .name = "sampler",
			     .description = "The health of the background thread",
			     .columns = sampler_columns,
			     .row_size = sizeof(struct isotop_sampler),
			     .flags = ISOTOP_TABLE_SINGLE | ISOTOP_TABLE_META },
	[HEALTH_SOURCE_STATUS] = { .name = "source_status",
				   .description = "One row for each source that is on",
				   .columns = status_columns,
				   .row_size = sizeof(struct isotop_source_status),
				   .flags = ISOTOP_TABLE_META,
				   .keys = "name" },
	{ 0 },
};

const struct isotop_source health_source = {
	.name = "sampler",
	.bit = SOURCE_HEALTH,
	.flags = SOURCE_INTERNAL,
	.tables = tables,
	.options = background_options,
};
