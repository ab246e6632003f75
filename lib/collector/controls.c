/* Changing a collector while it runs. */
#include "collector/collector_internal.h"
#include "util/names.h"

/* The name of the option that a key spells, or NULL. */
static const char *option_name(const struct isotop_schema *schema, const char *key)
{
	const struct isotop_option *option;
	size_t i = 0;

	while ((option = isotop_schema_option(schema, i)) &&
	       !name_spells(key, strlen(key), "", option->name))
		i++;
	return option ? option->name : NULL;
}

static bool can_change(const char *name)
{
	static const char *const patterns[] = {
		"period_ms", "deadline_ms",	 "pace", "*budget*", "focus",
		"scope.*",   "resume_on_signal",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		if (name_matches_exactly(patterns[i], name))
			return true;
	}
	return false;
}

static void keep_message(void *error, enum isotop_log_level level, const char *message)
{
	buffer_add(error, message);
}

static int set_scope(struct isotop_collector *collector, struct isotop_options *options)
{
	isotop_options_set_log(options, keep_message, &collector->error);

	int error = process_table_set_scope(collector->processes, options,
					    collector->background->context.features);

	isotop_options_set_log(options, collector->options->log, collector->options->log_data);
	return error;
}

int isotop_collector_set_option(struct isotop_collector *collector, const char *key,
				const char *value)
{
	const char *name = option_name(collector->options->schema, key ? key : "");
	struct isotop_options *options;

	if (collector_is_inherited(collector))
		return -ECHILD;
	buffer_clear(&collector->error);
	if (name && !can_change(name)) {
		buffer_format(
			&collector->error,
			"%s: can be set only when a collector is made; periods, pace, budgets, "
			"focus and scope can change",
			name);
		return -EPERM;
	}

	/* Scans that are under way keep the options that they began with. */
	int error = options_copy(collector->options, &options);

	if (error)
		return error;
	error = isotop_options_set(options, key, value);
	buffer_add(&collector->error, isotop_options_error(options));
	if (!error && name_matches_exactly("scope.*", name))
		error = set_scope(collector, options);
	if (!error)
		background_set_options(collector->background, options);
	isotop_options_free(error ? options : collector->options);
	if (!error)
		collector->options = options;
	return error;
}

const char *isotop_collector_error(const struct isotop_collector *collector)
{
	return buffer_text(&collector->error);
}

int isotop_collector_set_demand(struct isotop_collector *collector, uint64_t sources)
{
	return isotop_background_set_demand(collector->background, sources);
}

int isotop_collector_invalidate(struct isotop_collector *collector, int32_t pid)
{
	if (collector_is_inherited(collector))
		return -ECHILD;
	return process_table_invalidate(collector->processes, pid) ? 0 : -ESRCH;
}
