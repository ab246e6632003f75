#include "recordings.h"

/* The demo is slow to make, and the tests of damage ask for its first steps thousands of times. */
static struct isotop_snapshot *demo_at(uint32_t step)
{
	static struct isotop_snapshot *kept[16];
	struct isotop_snapshot *snapshot;

	if (step < COUNT_OF(kept) && kept[step])
		return isotop_snapshot_ref(kept[step]);
	assert_ok(isotop_demo_snapshot(step, &snapshot));
	if (step < COUNT_OF(kept))
		kept[step] = isotop_snapshot_ref(snapshot);
	return snapshot;
}

double demo_start_unix(void)
{
	struct isotop_snapshot *snapshot = demo_at(0);
	double time_unix = isotop_snapshot_time_unix(snapshot);

	isotop_snapshot_unref(snapshot);
	return time_unix;
}

struct isotop_recorder *recorder_at(const char *path)
{
	struct isotop_recorder *recorder;

	assert_ok(isotop_recorder_new(&recorder));
	assert_ok(isotop_recorder_open(recorder, path));
	return recorder;
}

void add_demo(struct isotop_recorder *recorder, uint32_t first_step, uint32_t count)
{
	for (uint32_t step = first_step; step < first_step + count; step++) {
		struct isotop_snapshot *snapshot = demo_at(step);

		assert_ok(isotop_recorder_add(recorder, snapshot));
		isotop_snapshot_unref(snapshot);
	}
}

void record_demo(const char *path, uint32_t first_step, uint32_t count)
{
	struct isotop_recorder *recorder = recorder_at(path);

	add_demo(recorder, first_step, count);
	isotop_recorder_free(recorder);
}

static void add_line(void *log, enum isotop_log_level level, const char *message)
{
	buffer_format(log, "%s\n", message);
}

struct isotop_recording *recording_at(const char *path, struct buffer *log)
{
	struct isotop_recording *recording;

	assert_ok(isotop_recording_new(&recording));
	if (log)
		isotop_recording_set_log(recording, add_line, log);
	assert_ok(isotop_recording_open(recording, path));
	return recording;
}

static void assert_same_names(const char *const *expected, const char *const *found)
{
	for (; *expected && *found; expected++, found++)
		assert_string_equal(*expected, *found);
	assert_ptr_equal(*expected, *found);
}

static void assert_same_cell(const struct isotop_snapshot *expected,
			     const struct isotop_column *column,
			     const struct isotop_snapshot *found, const struct isotop_column *twin,
			     size_t index)
{
	const struct isotop_reading *a = isotop_snapshot_row(expected, column->holder, index);
	const struct isotop_reading *b = isotop_snapshot_row(found, twin->holder, index);
	union isotop_value x, y;

	if (isotop_snapshot_value(expected, column, index, &x) !=
		    isotop_snapshot_value(found, twin, index, &y) ||
	    (column->type == ISOTOP_TYPE_STRING ? strcmp(x.text, y.text) != 0 :
						  x.natural != y.natural))
		fail_msg("%s.%s differs in row %zu", column->holder->name, column->name, index);
	require(a->state == b->state && a->partial == b->partial && a->resuming == b->resuming);
	require(llabs(a->time_ns - b->time_ns) < 10 * NS_PER_MS && !a->time_ns == !b->time_ns);
}

void assert_same_snapshot(const struct isotop_snapshot *expected,
			  const struct isotop_snapshot *found)
{
	const struct isotop_table *table;
	const struct isotop_column *column;

	require(isotop_snapshot_time_unix(expected) == isotop_snapshot_time_unix(found));
	require(isotop_snapshot_time_ns(expected) == isotop_snapshot_time_ns(found));
	require(isotop_snapshot_is_complete(expected) == isotop_snapshot_is_complete(found));
	require(snapshot_head(expected)->sampler_pid == snapshot_head(found)->sampler_pid);
	assert_same_names(isotop_snapshot_sources(expected), isotop_snapshot_sources(found));
	assert_same_names(isotop_snapshot_missing(expected), isotop_snapshot_missing(found));
	for (size_t i = 0; (table = isotop_schema_table(isotop_snapshot_schema(expected), i));
	     i++) {
		const struct isotop_table *twin =
			isotop_schema_find_table(isotop_snapshot_schema(found), table->name);
		size_t count = isotop_snapshot_row_count(expected, table);

		require(isotop_snapshot_has(expected, table) ==
			(twin && isotop_snapshot_has(found, twin)));
		require(count == (twin ? isotop_snapshot_row_count(found, twin) : 0));
		for (size_t row = 0; row < count; row++)
			require(isotop_snapshot_row_process(expected, table, row) ==
				isotop_snapshot_row_process(found, twin, row));
		for (size_t j = 0; count && (column = isotop_table_column(table, j)); j++) {
			const struct isotop_column *other =
				isotop_table_find_column(twin, column->name);

			require(other || !isotop_snapshot_has(expected, column->holder));
			for (size_t row = 0; other && row < count; row++)
				assert_same_cell(expected, column, found, other, row);
		}
	}
}

const char *demo_steps_in(struct isotop_recording *recording)
{
	struct isotop_snapshot *expected, *found;
	double start_unix = demo_start_unix();
	const char *steps = "";
	int error;

	while (!(error = isotop_recording_next(recording, &found))) {
		uint32_t step = (uint32_t)(isotop_snapshot_time_unix(found) - start_unix);

		expected = demo_at(step);
		assert_same_snapshot(expected, found);
		isotop_snapshot_unref(expected);
		isotop_snapshot_unref(found);
		steps = test_format("%s%s%u", steps, *steps ? " " : "", step);
	}
	require(error == -ENODATA || error == -EAGAIN);
	return steps;
}
