/* Deciding which processes to read, and in what order. driver_read.c reads one. */
#include "scan/driver_internal.h"

#include "os/clock.h"
#include "scan/budget.h"
#include "scan/helper.h"
#include "util/stagger.h"

enum { MAIN_BUDGET, IDLE_BUDGET, BUDGET_COUNT };

/* One scan of a source on the driver. */
struct run {
	struct visit visit;
	int64_t max_age_ns;
	uint64_t now_ticks;
	const bool *focus; /* By process, or NULL. */
	uint8_t *changes;  /* By process. */
	struct vector turns[BUDGET_COUNT];
	struct helper helper;
};

/* Its `state` is NULL without memory. */
static struct visit visit_new(struct isotop_scan *scan, const struct driver *driver, void *data)
{
	return (struct visit){ .scan = scan,
			       .procfs = scan_procfs(scan),
			       .data = data,
			       .driver = driver,
			       .state = malloc(driver->state_size + 1),
			       .items = { .item_size = driver->item_size },
			       .rows = VECTOR(void *) };
}

static void visit_free(struct visit *visit)
{
	free(visit->state);
	vector_free(&visit->items);
	vector_free(&visit->rows);
	buffer_free(&visit->text);
}

static void run_free(struct run *run)
{
	for (size_t i = 0; i < BUDGET_COUNT; i++)
		vector_free(&run->turns[i]);
	free(run->changes);
	free(run->helper.claimed);
	visit_free(&run->visit);
	visit_free(&run->helper.visit);
}

static bool runs_are_covered(const struct driver *driver, const struct marks *last,
			     const struct marks *now)
{
	return driver->fingerprint_covers_runs && last->fingerprint && now->fingerprint;
}

/* Marks that are only compared with the last ones, and not kept, can do with less. */
static struct marks read_marks(const struct visit *visit, size_t process, const struct marks *last,
			       bool are_kept)
{
	const struct driver *driver = visit->driver;
	struct isotop_scan *scan = visit->scan;
	struct marks marks = { .name_hash = isotop_scan_process(scan, process)->name_hash };

	if (driver->invalidated_by & CHANGE_DESCRIPTORS)
		marks.listed_ns = driver_find(scan, SOURCE_DESCRIPTORS, process).read_ns;
	if (driver->fingerprint)
		marks.fingerprint = driver->fingerprint(scan, process, visit->data);
	if ((driver->invalidated_by & CHANGE_RAN) &&
	    (are_kept || !runs_are_covered(driver, last, &marks)))
		marks.cpu_ns = scan_cpu_clock(scan, process, last->cpu_ns);
	return marks;
}

static unsigned find_changes(const struct run *run, size_t process, struct tracked *entry)
{
	const struct isotop_scan *scan = run->visit.scan;
	const struct isotop_identity *identity = isotop_scan_process(scan, process);

	if (!entry->record)
		return CHANGE_NEW;

	/* Between cycles, an eager source looks only for what cannot wait. */
	bool periodic = scan->periodic;
	struct marks now = periodic ? read_marks(&run->visit, process, &entry->marks, false) :
				      (struct marks){ .name_hash = identity->name_hash };
	const struct last_read last = {
		.marks = entry->marks,
		.expires_ns =
			!periodic || run->max_age_ns < 0 ?
				NO_DEADLINE :
				stagger_next_ns(identity->pid,
						LEAST(entry->record->oldest_ns, scan->began_ns),
						run->max_age_ns),
		.unfinished = entry->skipped || (periodic && (entry->cursor || entry->again)),
	};
	unsigned counted = run->visit.driver->invalidated_by & (periodic ? ~0U : CHANGE_EXEC);

	if (runs_are_covered(run->visit.driver, &last.marks, &now))
		counted &= ~(unsigned)CHANGE_RAN;
	entry->vouched = now.fingerprint && now.fingerprint == entry->marks.fingerprint;
	return due_changes(counted, &last, &now, scan->began_ns);
}

static int add_turn(struct run *run, size_t process, const struct tracked *entry)
{
	const struct isotop_scan *scan = run->visit.scan;
	const struct isotop_identity *identity = isotop_scan_process(scan, process);
	struct turn turn = {
		.process = process,
		.waiting_since_ns = entry->read_ns,
		.cpu_percent = identity->cpu_percent > 0 ? identity->cpu_percent : 0,
		.unfinished = !entry->record || entry->record->resuming,
	};
	bool idle = run->visit.driver->idle_budget && !turn.unfinished &&
		    !(run->changes[process] & ~(CHANGE_POSSIBLE | CHANGE_UNFINISHED));

	/* The first scan goes by pid, which is how the kernel can list them all in one go. */
	if (!entry->record && !scan_is_first(scan))
		turn.waiting_since_ns =
			scan->began_ns - (int64_t)excess(run->now_ticks, identity->start_ticks) *
						 run->visit.procfs->tick_ns;
	return vector_append(&run->turns[idle ? IDLE_BUDGET : MAIN_BUDGET], &turn);
}

static int plan_process(struct run *run, struct progress *progress, size_t process)
{
	struct tracked *entry = &progress->tracked[process];
	const struct driver *driver = run->visit.driver;
	struct isotop_scan *scan = run->visit.scan;
	enum isotop_state state = driver->select ? driver->select(scan, process, run->visit.data) :
						   ISOTOP_STATE_KNOWN;

	if (run->focus && !run->focus[process])
		state = ISOTOP_STATE_NONE;
	if (state != ISOTOP_STATE_KNOWN)
		return driver_exclude(scan, process, state, entry);
	if ((driver->invalidated_by & CHANGE_DESCRIPTORS) &&
	    !driver_find(scan, SOURCE_DESCRIPTORS, process).part) {
		tracked_replace(entry, (struct tracked){ 0 });
		return 0;
	}
	if (entry->excluded)
		tracked_replace(entry, (struct tracked){ 0 });
	run->changes[process] = (uint8_t)find_changes(run, process, entry);
	if (run->changes[process])
		return add_turn(run, process, entry);
	if (driver->note)
		progress_set_notes(
			progress, process,
			driver->note(scan, process, progress->notes, &entry->memo, run->visit.data),
			progress->notes);
	return 0;
}

static int plan(struct run *run)
{
	struct isotop_scan *scan = run->visit.scan;
	struct progress *progress =
		progress_new(scan->scanned, scan->input_progress[source_slot(scan->source->bit)]);
	int error = progress ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++)
		error = plan_process(run, progress, i);
	pthread_mutex_lock(&scan->progress_lock);
	scan->progress = progress;
	scan->needs_finish = run->visit.driver->finish != NULL;
	pthread_mutex_unlock(&scan->progress_lock);
	return error;
}

int64_t driver_take(struct visit *visit, size_t process, unsigned changes, int64_t left)
{
	int64_t began_ns = visit->driver->budget_is_ms ? isotop_now_ns() : 0;

	if (isotop_scan_cancelled(visit->scan))
		return -ECANCELED;
	visit->process = process;
	visit->changes = changes;
	visit->most_items = left;

	const struct marks *last = &visit->scan->progress->tracked[process].marks;
	int error = driver_read(visit, read_marks(visit, process, last, true));

	if (error)
		return error;
	if (visit->driver->budget_is_ms)
		return isotop_now_ns() - began_ns;
	return visit->driver->key_offset ? visit->spent : 1;
}

static int64_t take_turn(void *data, const struct turn *turn, int64_t left)
{
	struct run *run = data;

	if (!run->visit.shared_budget)
		return driver_take(&run->visit, turn->process, run->changes[turn->process], left);

	int error = helper_share_turn(&run->helper, &run->visit, turn->process);
	int64_t left_now = run->helper.left;

	return error ? error : GREATEST(left - left_now, 0);
}

static bool get_help(struct run *run, int64_t amount)
{
	struct visit *own = &run->visit;

	run->helper = (struct helper){ visit_new(own->scan, own->driver, own->data), amount,
				       run->changes };
	return run->helper.visit.state && helper_start(&run->helper, own);
}

static int spend(struct run *run, size_t which, const char *option)
{
	struct isotop_scan *scan = run->visit.scan;
	struct vector *turns = &run->turns[which];
	struct budget budget = { NO_BUDGET, scan->progress->turn_owed[which], take_turn, run };
	size_t unreached = 0;

	if (option)
		budget.amount = isotop_scan_option_number(scan, option) *
				(run->visit.driver->budget_is_ms ? NS_PER_MS : 1);
	run->visit.limited_by = option;

	bool is_shared = which == MAIN_BUDGET && run->visit.driver->takes_helper &&
			 get_help(run, budget.amount);
	int error = budget_spend(&budget, turns);

	if (is_shared)
		error = helper_finish(&run->helper, error);
	run->visit.shared_budget = NULL;
	pthread_mutex_lock(&scan->progress_lock);
	scan->progress->turn_owed[which] = budget.turn_owed;
	pthread_mutex_unlock(&scan->progress_lock);
	for (size_t i = 0; i < turns->count; i++) {
		const struct turn *turn = vector_at(turns, i);

		unreached += is_shared ? !run->helper.claimed[turn->process] : !turn->taken;
	}
	if (!error && unreached)
		isotop_scan_explain(scan, "%s ran out with %zu process%s left for later cycles",
				    option, unreached, unreached == 1 ? "" : "es");
	return error;
}

int driver_run(struct isotop_scan *scan, const struct driver *driver, void *data)
{
	size_t count = isotop_scan_process_count(scan);
	CLEANUP(run_free)
	struct run run = {
		.visit = visit_new(scan, driver, data),
		.max_age_ns = NS_PER_MS *
			      (driver->max_age_option ?
				       isotop_scan_option_number(scan, driver->max_age_option) :
				       driver->max_age_ms),
		.now_ticks = clock_boot_ticks(scan->began_ns),
		/* Ranks and pairs would be wrong with processes left out. */
		.focus = driver->finish ? NULL : scan_focus(scan),
		.changes = calloc(count + 1, 1),
		.turns = { VECTOR(struct turn), VECTOR(struct turn) },
	};
	int error = run.visit.state && run.changes ? plan(&run) : -ENOMEM;

	if (!error)
		error = spend(&run, MAIN_BUDGET, driver->budget);
	if (!error && driver->idle_budget)
		error = spend(&run, IDLE_BUDGET, driver->idle_budget);
	if (error || scan->progress->notes[0].failed || scan->progress->notes[1].failed)
		return error ? error : -ENOMEM;
	for (size_t i = 0; i < count; i++)
		scan->drafts[i].record = record_ref(scan->progress->tracked[i].record);
	return driver->finish ? driver->finish(scan, data) : 0;
}

int driver_scan(struct isotop_scan *scan, void *driver)
{
	return driver_run(scan, driver, NULL);
}
