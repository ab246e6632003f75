/* The Arrow streams through their C interface. tests/arrow has them read by real consumers. */
#include "model/row.h"
#include "output/arrow_interface.h"
#include "recordings.h"

static bool bit_at(const void *bits, size_t index)
{
	return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static void assert_cell(const struct ArrowArray *array, size_t row,
			const struct isotop_selection *selection, size_t column)
{
	enum isotop_type type = isotop_selection_column(selection, column)->type;
	const void *values = array->buffers[1];
	const int32_t *offsets = values;
	union isotop_value value;
	bool known = isotop_selection_value(selection, row, column, &value) == ISOTOP_STATE_KNOWN;

	require(bit_at(array->buffers[0], row) == known);
	if (!known)
		return;
	if (type == ISOTOP_TYPE_STRING)
		assert_string_equal(test_format("%.*s", offsets[row + 1] - offsets[row],
						(const char *)array->buffers[2] + offsets[row]),
				    value.text);
	else if (type == ISOTOP_TYPE_BOOL)
		require(bit_at(values, row) == value.natural);
	else if (type_size(type) == sizeof(uint32_t))
		require(((const uint32_t *)values)[row] == (uint32_t)value.natural);
	else
		require(((const uint64_t *)values)[row] == value.natural);
}

static void every_table_has_the_cells_of_its_selection(void **state)
{
	const struct isotop_table *table;
	struct isotop_snapshot *demo;

	assert_ok(isotop_demo_snapshot(0, &demo));
	for (size_t i = 0; (table = isotop_schema_table(isotop_snapshot_schema(demo), i)); i++) {
		struct isotop_selection *selection;
		struct ArrowArrayStream stream;
		struct ArrowSchema schema;
		struct ArrowArray batch, end;

		assert_ok(isotop_snapshot_select(demo, NULL, table->name, &selection));
		assert_ok(isotop_snapshot_to_arrow(demo, NULL, table->name, NULL, 0, &stream));
		assert_ok(stream.get_schema(&stream, &schema));
		assert_ok(stream.get_next(&stream, &batch));
		assert_ok(stream.get_next(&stream, &end));
		assert_null(end.release);
		stream.release(&stream);
		assert_int_equal(batch.length, isotop_selection_row_count(selection));
		assert_null(isotop_selection_column(selection, (size_t)schema.n_children));
		for (size_t j = 0; j < (size_t)batch.n_children; j++) {
			const struct isotop_column *column = isotop_selection_column(selection, j);

			assert_string_equal(schema.children[j]->name, column->name);
			assert_int_equal(*schema.children[j]->format, "?biIlLgu"[column->type]);
			for (size_t row = 0; row < (size_t)batch.length; row++)
				assert_cell(batch.children[j], row, selection, j);
		}
		if (batch.release)
			batch.release(&batch);
		schema.release(&schema);
		isotop_selection_free(selection);
	}
	isotop_snapshot_unref(demo);
}

static void a_recordings_stream_outlives_its_reader_and_query(void **state)
{
	struct ArrowArrayStream stream;
	struct isotop_query *query;
	struct ArrowArray batch;

	record_demo(scratch_path("r"), 0, 5);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);
	double start_unix = demo_start_unix();

	assert_ok(isotop_query_new(isotop_recording_schema(recording), &query));
	assert_ok(isotop_query_set(query, "columns", "pid"));
	assert_ok(isotop_query_set(query, "where", "pid=1"));
	assert_ok(isotop_recording_seek(recording, start_unix + 1, start_unix + 3));
	assert_int_equal(isotop_recording_to_arrow(recording, query, "absent", &stream), -ENOENT);
	assert_ok(isotop_recording_to_arrow(recording, query, "processes", &stream));
	isotop_query_free(query);
	isotop_recording_free(recording);
	assert_ok(stream.get_next(&stream, &batch));
	stream.release(&stream);
	require(batch.length == 3 && batch.n_children == 2);
	for (int i = 0; i < 3; i++) {
		require(((const double *)batch.children[0]->buffers[1])[i] == start_unix + 1 + i);
		require(((const int32_t *)batch.children[1]->buffers[1])[i] == 1);
	}
	batch.release(&batch);
}

/* The path would be looked up on the reader's machine, long after the snapshots. */
static void a_recordings_stream_refuses_holding(void **state)
{
	struct ArrowArrayStream stream;
	struct isotop_query *query;

	record_demo(scratch_path("r"), 0, 1);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	assert_ok(isotop_query_new(isotop_recording_schema(recording), &query));
	assert_ok(isotop_query_set(query, "holding", scratch_path("r")));
	assert_int_equal(isotop_recording_to_arrow(recording, query, "processes", &stream),
			 -ENOTSUP);
	assert_contains(isotop_recording_error(recording), "'holding'");
	isotop_query_free(query);
	isotop_recording_free(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_table_has_the_cells_of_its_selection),
		TEST(a_recordings_stream_outlives_its_reader_and_query),
		TEST(a_recordings_stream_refuses_holding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
