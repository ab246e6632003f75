/* Running a scan, and what a source asks of it. */
#include "scan/scan_internal.h"
#include "util/text.h"

struct isotop_scan *scan_new(const struct context *context, struct isotop_options *options,
			     const struct isotop_source *source, struct identity_set *scanned)
{
	struct isotop_scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return NULL;
	scan->lead = scan;
	scan->context = context;
	scan->options = options_ref(options);
	scan->source = source;
	scan->scanned = identity_set_ref(scanned);
	scan->table_count = source_table_count(source);
	scan->notes = VECTOR(struct note);
	scan->began_ns = isotop_now_ns();
	pthread_mutex_init(&scan->progress_lock, NULL);
	return scan;
}

struct isotop_scan *scan_add_helper(struct isotop_scan *lead)
{
	struct isotop_scan *scan =
		scan_new(lead->context, lead->options, lead->source, lead->scanned);

	if (!scan || !(scan->drafts = calloc(identity_set_count(lead->scanned) + 1,
					     sizeof(*scan->drafts)))) {
		scan_free(scan);
		return NULL;
	}
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		scan->inputs[i] = result_ref(lead->inputs[i]);
		scan->input_progress[i] = progress_ref(lead->input_progress[i]);
	}
	scan->lead = lead;
	scan->progress = progress_ref(lead->progress);
	scan->clocks = run_clocks_ref(lead->clocks);
	scan->on = lead->on;
	scan->periodic = lead->periodic;
	atomic_store(&lead->helper, scan);
	return scan;
}

static void free_alone(struct isotop_scan *scan)
{
	if (!scan)
		return;
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		result_unref(scan->inputs[i]);
		progress_unref(scan->input_progress[i]);
	}
	progress_unref(scan->progress);
	run_clocks_unref(scan->clocks);
	pthread_mutex_destroy(&scan->progress_lock);
	for (size_t i = 0; scan->drafts && i <= identity_set_count(scan->scanned); i++)
		record_unref(scan->drafts[i].record);
	identity_set_unref(scan->scanned);
	arena_free(&scan->arena);
	arena_free(&scan->spare);
	buffer_free(&scan->reason);
	buffer_free(&scan->fallback);
	vector_free(&scan->notes);
	isotop_options_free(scan->options);
	free(scan->drafts);
	free(scan);
}

void scan_free(struct isotop_scan *scan)
{
	free_alone(scan ? atomic_load(&scan->helper) : NULL);
	free_alone(scan);
}

/* A source fails with those that it needs. */
static int check_needs(struct isotop_scan *scan)
{
	const struct isotop_schema *schema = scan->context->schema;
	uint64_t off =
		schema_with_needs(schema, scan->source->bit) & scan->context->switches.without;

	if (off) {
		isotop_scan_explain(scan, "needs %s, which is switched off",
				    schema_source(schema, off)->name);
		return -ENODEV;
	}
	for (uint64_t needs = scan->source->needs; needs; needs &= needs - 1) {
		const struct isotop_source *needed = schema_source(schema, needs);
		const struct result *input = scan->inputs[source_slot(needs)];

		if (!input || input->state == ISOTOP_STATE_PENDING)
			return -EAGAIN;
		if (input->state == ISOTOP_STATE_KNOWN)
			continue;
		if (needed->flags & SOURCE_INTERNAL)
			isotop_scan_explain(scan, "%s", buffer_text(&input->reason));
		else
			isotop_scan_explain(scan, "needs %s, which is missing", needed->name);
		return input->state == ISOTOP_STATE_UNSUPPORTED ? -ENODEV : -EIO;
	}
	return 0;
}

/* An internal source has no status, so those that use it give its reasons. Returns its latency. */
static int64_t speak_for_internal_needs(struct isotop_scan *scan)
{
	int64_t latency_ns = 0;

	for (uint64_t needs = scan->source->needs & ~scan->context->schema->switchable; needs;
	     needs &= needs - 1) {
		const struct result *input = scan->inputs[source_slot(needs)];

		isotop_scan_explain(scan, "%s", buffer_text(&input->reason));
		latency_ns += input->latency_ns;
	}
	return latency_ns;
}

static int run_callbacks(struct isotop_scan *scan, struct instance *instance)
{
	const struct isotop_source *source = scan->source;
	int error = check_needs(scan);

	if (error)
		return error;
	scan->drafts = calloc(identity_set_count(scan->scanned) + 1, sizeof(*scan->drafts));
	if (!scan->drafts)
		return -ENOMEM;
	if (!instance->ready) {
		instance->state = source->data;
		error = source->setup ? source->setup(scan, &instance->state) : 0;
		if (error < 0)
			return error;
		instance->ready = true;
	}
	error = source->scan(scan, instance->state);
	if (scan->arena.failed)
		return -ENOMEM;
	return scan->error ? scan->error : LEAST(error, 0);
}

struct result *scan_run(struct isotop_scan *scan, struct instance *instance)
{
	int error = run_callbacks(scan, instance);
	int64_t shared_ns = error ? 0 : speak_for_internal_needs(scan);

	isotop_scan_leave(scan);

	struct result *result = scan_seal(scan, atomic_load(&scan->cancelled) ? -ECANCELED : error);

	if (result)
		result->latency_ns += shared_ns;
	return result;
}

void instance_teardown(struct instance *instance, const struct isotop_source *source)
{
	if (instance->ready && source->teardown)
		source->teardown(instance->state);
	*instance = (struct instance){ 0 };
}

size_t isotop_scan_process_count(const struct isotop_scan *scan)
{
	return identity_set_count(scan->scanned);
}

const struct isotop_identity *isotop_scan_process(const struct isotop_scan *scan, size_t process)
{
	return process < identity_set_count(scan->scanned) ? &scan->scanned->identities[process] :
							     NULL;
}

size_t isotop_scan_find_process(const struct isotop_scan *scan, int32_t pid)
{
	return identity_set_find_pid(scan->scanned, pid, 0);
}

int isotop_scan_proc_fd(const struct isotop_scan *scan)
{
	return scan->context->procfs.fd;
}

int64_t isotop_scan_option_number(const struct isotop_scan *scan, const char *key)
{
	return options_number(scan->options, key);
}

const char *isotop_scan_option_text(const struct isotop_scan *scan, const char *key)
{
	return options_text(scan->options, key);
}

const struct procfs *scan_procfs(const struct isotop_scan *scan)
{
	return &scan->context->procfs;
}

const struct sample *scan_sample(const struct isotop_scan *scan)
{
	return scan->sample;
}

bool scan_is_periodic(const struct isotop_scan *scan)
{
	return scan->periodic;
}

uint64_t scan_cpu_clock(const struct isotop_scan *scan, size_t process, uint64_t last_ns)
{
	return run_clocks_read(scan->clocks, scan_procfs(scan), process, last_ns);
}

bool scan_serves(const struct isotop_scan *scan, uint64_t sources)
{
	return scan->on & sources;
}

bool scan_is_first(const struct isotop_scan *scan)
{
	const struct result *last = scan->inputs[source_slot(scan->source->bit)];

	return !last || last->state != ISOTOP_STATE_KNOWN;
}

bool scan_is_scoped(const struct isotop_scan *scan)
{
	return options_have_scope(scan->options);
}

bool scan_ports_are_of_query(const struct isotop_scan *scan)
{
	return scan->options->ports_are_of_query;
}

const bool *scan_focus(struct isotop_scan *scan)
{
	const char *list = options_text(scan->options, "focus");
	size_t length;

	if (!*list || (scan->source->flags & (ISOTOP_ON_BY_DEFAULT | SOURCE_INTERNAL)))
		return NULL;

	bool *focus = arena_alloc(&scan->arena, isotop_scan_process_count(scan) + 1);

	for (const char *item; focus && (item = text_list_item(&list, &length));) {
		size_t process = isotop_scan_find_process(scan, (int32_t)strtol(item, NULL, 10));

		if (process != ISOTOP_NO_PROCESS)
			focus[process] = true;
	}
	return focus;
}

bool isotop_scan_cancelled(const struct isotop_scan *scan)
{
	return scan->error || scan->arena.failed || atomic_load(&scan->lead->cancelled);
}

void isotop_scan_explain(struct isotop_scan *scan, const char *format, ...)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vformat(&reason, format, arguments);
	va_end(arguments);
	if (reason.failed)
		scan->error = -ENOMEM;
	if (strstr(buffer_text(&scan->reason), buffer_text(&reason)))
		return;
	buffer_separate(&scan->reason, "; ");
	buffer_add(&scan->reason, reason.text);
}

void scan_note_fallback(struct isotop_scan *scan, const char *reason)
{
	buffer_add(&scan->fallback, reason);
}

static void add_note(struct isotop_scan *scan, struct note note)
{
	if (vector_append(&scan->notes, &note) < 0)
		scan->error = -ENOMEM;
}

void scan_note_mechanism(struct isotop_scan *scan, const char *name)
{
	add_note(scan, (struct note){ name, false });
}

void scan_note_missing(struct isotop_scan *scan, const char *name)
{
	add_note(scan, (struct note){ name, true });
}
