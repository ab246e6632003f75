#include "output/arrow.h"

#include "os/file.h"
#include "output/arrow_column.h"

/* A batch ends once it has this many rows, or a column has this much text. */
#define BATCH_ROWS 16384
#define BATCH_TEXT_BYTES (16 << 20)

#define NO_COLUMN SIZE_MAX

struct stream {
	struct isotop_selection *model;
	struct arrow_supply supply;	    /* Without one, the model's own rows are streamed. */
	struct isotop_selection *selection; /* The one that rows are being taken from, or NULL. */
	size_t row;			    /* The next to take. */
	int error;			    /* Stays once it is set. */
	const char *cause;
	size_t column_count;
	struct stream_column {
		const char *name;
		struct arrow_column cells;
		size_t place; /* In the selection, or NO_COLUMN. */
	} columns[];
};

/* A group's totals are 64 bits wide. */
static enum isotop_type type_in(const struct isotop_selection *selection, size_t place)
{
	const struct isotop_column *column = isotop_selection_column(selection, place);

	if (!selection->key || column == selection->key)
		return column->type;
	if (column->type == ISOTOP_TYPE_INT32)
		return ISOTOP_TYPE_INT64;
	return column->type == ISOTOP_TYPE_UINT32 || column->type == ISOTOP_TYPE_BOOL ?
		       ISOTOP_TYPE_UINT64 :
		       column->type;
}

static void release_field(struct ArrowSchema *schema)
{
	free((char *)schema->name);
	schema->release = NULL;
}

static void release_schema(struct ArrowSchema *schema)
{
	struct ArrowSchema *fields = schema->private_data;

	for (int64_t i = 0; i < schema->n_children; i++) {
		if (fields[i].release)
			fields[i].release(&fields[i]);
	}
	free(schema->children);
	free(schema->private_data);
	schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *out)
{
	const struct stream *stream = exported->private_data;
	struct ArrowSchema *fields = calloc(stream->column_count + 1, sizeof(*fields));
	struct ArrowSchema **children = calloc(stream->column_count + 1, sizeof(void *));
	bool named = true;

	if (!fields || !children) {
		free(fields);
		free(children);
		return ENOMEM;
	}
	for (size_t i = 0; i < stream->column_count; i++) {
		fields[i] = (struct ArrowSchema){
			.format = arrow_format(stream->columns[i].cells.type),
			.name = strdup(stream->columns[i].name),
			.flags = ARROW_FLAG_NULLABLE,
			.release = release_field,
		};
		named &= fields[i].name != NULL;
		children[i] = &fields[i];
	}
	*out = (struct ArrowSchema){ .format = "+s",
				     .name = "",
				     .n_children = (int64_t)stream->column_count,
				     .children = children,
				     .release = release_schema,
				     .private_data = fields };
	if (!named)
		release_schema(out);
	return named ? 0 : ENOMEM;
}

static void take_selection(struct stream *stream, struct isotop_selection *selection)
{
	if (stream->selection != stream->model)
		isotop_selection_free(stream->selection);
	stream->selection = selection;
	stream->row = 0;
	for (size_t i = 0; selection && i < stream->column_count; i++) {
		struct stream_column *wanted = &stream->columns[i];
		const struct isotop_column *column;

		wanted->place = NO_COLUMN;
		for (size_t j = 0; (column = isotop_selection_column(selection, j)); j++) {
			if (strcmp(column->name, wanted->name) == 0 &&
			    type_in(selection, j) == wanted->cells.type)
				wanted->place = j;
		}
	}
}

/* Returns whether the batch has room for more text. */
static bool add_row(struct stream *stream)
{
	bool has_room = true;

	for (size_t i = 0; i < stream->column_count; i++) {
		struct stream_column *column = &stream->columns[i];
		struct cell cell = { .state = ISOTOP_STATE_KNOWN };

		if (i == 0 && stream->supply.next)
			cell.value.real = isotop_snapshot_time_unix(stream->selection->snapshot);
		else
			cell = selection_cell(stream->selection, stream->row, column->place);
		arrow_column_add(&column->cells, cell);
		has_room &= column->cells.text.length < BATCH_TEXT_BYTES;
	}
	stream->row++;
	return has_room;
}

static int fill_batch(struct stream *stream, size_t *length)
{
	for (bool has_room = true; has_room && *length < BATCH_ROWS;) {
		struct isotop_selection *next;

		if (stream->selection &&
		    stream->row < isotop_selection_row_count(stream->selection)) {
			has_room = add_row(stream);
			++*length;
			continue;
		}
		take_selection(stream, NULL);
		stream->cause = NULL;

		int error = stream->supply.next ? stream->supply.next(stream->supply.data, &next,
								      &stream->cause) :
						  -ENODATA;

		if (error)
			return error;
		take_selection(stream, next);
	}
	return 0;
}

/* What a batch points to. */
struct batch {
	const void *no_validity;
	struct ArrowArray columns[];
};

static void release_batch(struct ArrowArray *array)
{
	struct batch *batch = array->private_data;

	for (int64_t i = 0; i < array->n_children; i++) {
		if (batch->columns[i].release)
			batch->columns[i].release(&batch->columns[i]);
	}
	free(array->children);
	free(array->private_data);
	array->release = NULL;
}

static int export_batch(struct stream *stream, size_t length, struct ArrowArray *out)
{
	struct batch *batch =
		calloc(1, sizeof(*batch) + stream->column_count * sizeof(*batch->columns));
	struct ArrowArray **children = calloc(stream->column_count + 1, sizeof(void *));
	int error = 0;

	stream->cause = NULL;
	if (!batch || !children) {
		free(batch);
		free(children);
		return -ENOMEM;
	}
	for (size_t i = 0; !error && i < stream->column_count; i++) {
		children[i] = &batch->columns[i];
		error = arrow_column_export(&stream->columns[i].cells, children[i]);
	}
	*out = (struct ArrowArray){ .length = (int64_t)length,
				    .n_buffers = 1,
				    .n_children = (int64_t)stream->column_count,
				    .buffers = &batch->no_validity,
				    .children = children,
				    .release = release_batch,
				    .private_data = batch };
	if (error)
		release_batch(out);
	return error;
}

static int get_next(struct ArrowArrayStream *exported, struct ArrowArray *out)
{
	struct stream *stream = exported->private_data;
	size_t length = 0;

	*out = (struct ArrowArray){ 0 };
	if (!stream->error)
		stream->error = fill_batch(stream, &length);
	if (stream->error && stream->error != -ENODATA)
		return -stream->error;

	int error = length ? export_batch(stream, length, out) : 0;

	if (error)
		stream->error = error;
	return -error;
}

static const char *get_last_error(struct ArrowArrayStream *exported)
{
	const struct stream *stream = exported->private_data;

	if (!stream->error || stream->error == -ENODATA)
		return NULL;
	return stream->cause ? stream->cause : error_text(stream->error);
}

static void release_stream(struct ArrowArrayStream *exported)
{
	struct stream *stream = exported->private_data;

	take_selection(stream, NULL);
	for (size_t i = 0; i < stream->column_count; i++)
		arrow_column_free(&stream->columns[i].cells);
	if (stream->supply.release)
		stream->supply.release(stream->supply.data);
	isotop_selection_free(stream->model);
	free(stream);
	exported->release = NULL;
}

int arrow_stream_new(struct isotop_selection *model, struct arrow_supply supply,
		     struct ArrowArrayStream *out)
{
	struct stream *stream =
		calloc(1, sizeof(*stream) + (model->shown.count + 1) * sizeof(*stream->columns));

	if (!stream)
		return -ENOMEM;
	stream->model = model;
	stream->supply = supply;
	if (supply.next)
		stream->columns[stream->column_count++] =
			(struct stream_column){ "sample_unix", { ISOTOP_TYPE_DOUBLE } };
	for (size_t i = 0; i < model->shown.count; i++)
		stream->columns[stream->column_count++] =
			(struct stream_column){ isotop_selection_column(model, i)->name,
						{ type_in(model, i) } };
	if (!supply.next)
		take_selection(stream, model);
	*out = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release_stream,
					  stream };
	return 0;
}

static int pick_rows(struct isotop_selection *selection, const size_t *rows, size_t count)
{
	CLEANUP(vector_free) struct vector all = selection->rows;

	selection->rows = VECTOR(struct selected_row);
	for (size_t i = 0; i < count; i++) {
		if (rows[i] >= all.count)
			return -EINVAL;
		if (vector_append(&selection->rows, vector_at(&all, rows[i])) < 0)
			return -ENOMEM;
	}
	return 0;
}

int isotop_snapshot_to_arrow(const struct isotop_snapshot *snapshot,
			     const struct isotop_query *query, const char *table,
			     const size_t *rows, size_t count, struct ArrowArrayStream *out)
{
	struct isotop_selection *selection = NULL;
	int error = isotop_snapshot_select(snapshot, query, table, &selection);

	if (!error && rows)
		error = pick_rows(selection, rows, count);
	if (!error)
		error = arrow_stream_new(selection, (struct arrow_supply){ 0 }, out);
	if (error)
		isotop_selection_free(selection);
	return error;
}
