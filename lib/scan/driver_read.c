/* Reading one process for the driver, and keeping what comes of it. */
#include "scan/driver_internal.h"

/* A record that has only a part in this state. NULL if the scan has failed. */
static struct record *blank_record(struct isotop_scan *scan, size_t process,
				   enum isotop_state state)
{
	scan_open_process(scan);

	struct isotop_reading *part =
		isotop_scan_add(scan, source_part_number(scan->source), process);

	if (part)
		part->state = (uint8_t)state;
	return scan_take_process(scan, process, NULL, false);
}

int driver_exclude(struct isotop_scan *scan, size_t process, enum isotop_state state,
		   struct tracked *entry)
{
	const struct isotop_table *table = &scan->source->tables[source_part_number(scan->source)];

	if (!entry->excluded ||
	    ((const struct isotop_reading *)record_row(entry->record, table, 0))->state != state)
		tracked_replace(entry,
				(struct tracked){ .record = blank_record(scan, process, state),
						  .excluded = true });
	return entry->record ? 0 : -ENOMEM;
}

/* The last state if the visit's is the same, or else a new one. NULL for all zero and no items. */
static struct process_state *keep_state(struct visit *visit)
{
	struct process_state *last = visit->last->state;
	size_t size = visit->driver->state_size;
	size_t offset = (size + 7) / 8 * 8;
	size_t item_bytes = visit->items.count * visit->items.item_size;
	const char *bytes = visit->state;
	size_t zeros = 0;

	while (zeros < size && !bytes[zeros])
		zeros++;
	if (zeros == size && !item_bytes)
		return NULL;
	if (last && last->item_count == visit->items.count &&
	    memcmp(last->bytes, bytes, size) == 0 &&
	    (!item_bytes || memcmp(last->bytes + offset, visit->items.items, item_bytes) == 0))
		return process_state_ref(last);

	struct process_state *state = malloc(sizeof(*state) + offset + item_bytes);

	if (!state) {
		visit->scan->error = -ENOMEM;
		return NULL;
	}
	*state = (struct process_state){ 1, (uint32_t)visit->items.count, (uint32_t)offset };
	memcpy(state->bytes, bytes, size);
	if (item_bytes)
		memcpy(state->bytes + offset, visit->items.items, item_bytes);
	return state;
}

static void mark_cut(struct visit *visit)
{
	struct isotop_reading *part = visit_part(visit);

	if (!part)
		return;
	part->partial = true;
	part->resuming |= visit->first_pass || visit->last->record->resuming;
	isotop_scan_explain(visit->scan,
			    "%s ran out inside a process, and a later cycle goes on there",
			    visit->limited_by);
}

/* Rows that are read again and found the same keep their block and their dates, for a while. */
static void keep_read(struct visit *visit, struct tracked *next)
{
	const struct tracked *last = visit->last;

	if (visit->cut_key)
		mark_cut(visit);
	next->record = scan_take_process(visit->scan, visit->process, last->record,
					 !(visit->changes & (CHANGE_AGE | CHANGE_DESCRIPTORS)));
	next->state = keep_state(visit);
	next->cursor = visit->cut_key;
	next->passed = last->passed || !visit->cut_key;
	/* With the marks from a pass's start, what changed behind its cursor is found later. */
	if (visit->start_key) {
		next->marks = last->marks;
		next->vouched = false;
	}
}

static void keep_last(struct visit *visit, bool dated_now, struct tracked *next)
{
	struct isotop_scan *scan = visit->scan;
	const struct tracked *last = visit->last;

	/* Rows are immutable, so a new date takes a copy. */
	if (dated_now) {
		scan_copy_record(scan, visit->process, last->record, scan->opened_ns);
		next->record = scan_take_process(scan, visit->process, NULL, false);
	} else {
		scan_discard_process(scan, visit->process);
		next->record = record_ref(last->record);
	}
	next->state = process_state_ref(last->state);
	next->passed = last->passed;
}

static void keep_failure(struct visit *visit, int error, struct tracked *next)
{
	struct isotop_scan *scan = visit->scan;

	scan_discard_process(scan, visit->process);
	visit->notes = NULL;
	if (error_is_exhaustion(error)) {
		scan->error = error;
		return;
	}
	/* A file that a living process lacks is one that this kernel does not have. */
	next->gone = error == -ESRCH ||
		     (error == -ENOENT && !procfs_has_process(visit->procfs, visit->pid));
	if (next->gone)
		return;
	visit->items.count = 0;
	next->record = blank_record(scan, visit->process, error_state(error));
	next->state = keep_state(visit);
}

/* The last reading of a process that cannot be read stands, unless it was of another program. */
static struct tracked skip(struct visit *visit, struct marks marks)
{
	struct tracked next = *visit->last;

	if (visit->changes & (CHANGE_NEW | CHANGE_EXEC))
		next = (struct tracked){
			.record =
				blank_record(visit->scan, visit->process, ISOTOP_STATE_UNREADABLE),
			.marks.name_hash = marks.name_hash,
			.read_ns = isotop_now_ns(),
		};
	else
		record_ref(next.record);
	process_state_ref(next.state);
	next.skipped = true;
	return next;
}

static struct tracked read_announced(struct visit *visit, struct marks marks)
{
	const struct tracked *last = visit->last;

	if (last->state)
		memcpy(visit->state, last->state->bytes, visit->driver->state_size);
	else
		memset(visit->state, 0, visit->driver->state_size);
	scan_open_process(visit->scan);

	int64_t read_ns = visit->scan->opened_ns;
	int outcome = visit->driver->read(visit);

	isotop_scan_leave(visit->scan);
	marks.fingerprint = visit->fingerprint;

	struct tracked next = {
		.marks = marks, .read_ns = read_ns, .again = visit->again, .vouched = true
	};

	if (outcome < 0)
		keep_failure(visit, outcome, &next);
	else if (outcome)
		keep_last(visit, outcome == VISIT_UNCHANGED && (visit->changes & CHANGE_AGE),
			  &next);
	else
		keep_read(visit, &next);
	/* What made the process due still has to be read. */
	if (outcome == VISIT_POSTPONED) {
		next.marks = last->marks;
		next.vouched = false;
	}
	return next;
}

int driver_read(struct visit *visit, struct marks marks)
{
	struct isotop_scan *scan = visit->scan;
	struct tracked *entry = &scan->progress->tracked[visit->process];

	visit->last = entry;
	visit->pid = isotop_scan_process(scan, visit->process)->pid;
	visit->start_key = entry->cursor;
	visit->first_pass = !entry->passed;
	visit->fingerprint = marks.fingerprint;
	visit->items.count = visit->rows.count = 0;
	visit->again = false;
	visit->notes = NULL;
	visit->cut_key = 0;
	visit->spent = 0;

	struct tracked next = isotop_scan_enter(scan, visit->process) ?
				      read_announced(visit, marks) :
				      skip(visit, marks);

	/* A read that was cancelled may have stopped halfway. */
	if (isotop_scan_cancelled(scan)) {
		tracked_replace(&next, (struct tracked){ 0 });
		return scan->error ? scan->error : -ECANCELED;
	}
	pthread_mutex_lock(&scan->lead->progress_lock);
	tracked_replace(entry, next);
	progress_set_notes(scan->progress, visit->process, visit->notes, visit_note_arena(visit));
	pthread_mutex_unlock(&scan->lead->progress_lock);
	return 0;
}
