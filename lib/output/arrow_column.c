#include "output/arrow_column.h"

#include "model/row.h"
#include "util/utf8.h"

const char *arrow_format(enum isotop_type type)
{
	static const char *const formats[] = {
		[ISOTOP_TYPE_BOOL] = "b",   [ISOTOP_TYPE_INT32] = "i",	[ISOTOP_TYPE_UINT32] = "I",
		[ISOTOP_TYPE_INT64] = "l",  [ISOTOP_TYPE_UINT64] = "L", [ISOTOP_TYPE_DOUBLE] = "g",
		[ISOTOP_TYPE_STRING] = "u",
	};

	return formats[type];
}

static void add_bit(struct buffer *bits, size_t index, bool bit)
{
	if (index % 8 == 0)
		buffer_append(bits, "", 1);
	if (bit && !bits->failed)
		((uint8_t *)bits->text)[index / 8] |= (uint8_t)(1U << index % 8);
}

static void add_32_bits(struct buffer *values, uint64_t number)
{
	buffer_append(values, (const char *)&(uint32_t){ (uint32_t)number }, sizeof(uint32_t));
}

static void add_valid_text(struct buffer *out, const char *text)
{
	const char *unwritten = text;
	uint32_t code;

	for (size_t length; *text; text += length) {
		length = utf8_next(text, &code);
		if (code != NOT_UTF8)
			continue;
		buffer_append(out, unwritten, (size_t)(text - unwritten));
		buffer_add(out, REPLACEMENT_CHARACTER);
		unwritten = text + length;
	}
	buffer_add(out, unwritten);
}

void arrow_column_add(struct arrow_column *column, struct cell cell)
{
	bool known = cell.state == ISOTOP_STATE_KNOWN;
	uint64_t number = known ? cell.value.natural : 0;

	add_bit(&column->validity, column->length, known);
	if (column->type == ISOTOP_TYPE_STRING) {
		if (column->length == 0)
			add_32_bits(&column->values, 0);
		add_valid_text(&column->text, known ? cell.value.text : "");
		add_32_bits(&column->values, column->text.length);
	} else if (column->type == ISOTOP_TYPE_BOOL) {
		add_bit(&column->values, column->length, number != 0);
	} else if (type_size(column->type) == sizeof(uint32_t)) {
		add_32_bits(&column->values, number);
	} else {
		buffer_append(&column->values, (const char *)&number, sizeof(number));
	}
	column->null_count += !known;
	column->length++;
}

static void release_array(struct ArrowArray *array)
{
	for (int64_t i = 0; i < array->n_buffers; i++)
		free((void *)array->buffers[i]);
	free(array->buffers);
	array->release = NULL;
}

int arrow_column_export(struct arrow_column *column, struct ArrowArray *out)
{
	if (column->text.length > INT32_MAX)
		return -EOVERFLOW;
	if (column->validity.failed || column->values.failed || column->text.failed)
		return -ENOMEM;

	const void **buffers = calloc(3, sizeof(*buffers));

	if (!buffers)
		return -ENOMEM;
	buffers[0] = column->validity.text;
	buffers[1] = column->values.text;
	buffers[2] = column->text.text;
	*out = (struct ArrowArray){ .length = (int64_t)column->length,
				    .null_count = (int64_t)column->null_count,
				    .n_buffers = column->type == ISOTOP_TYPE_STRING ? 3 : 2,
				    .buffers = buffers,
				    .release = release_array };
	*column = (struct arrow_column){ column->type };
	return 0;
}

void arrow_column_free(struct arrow_column *column)
{
	buffer_free(&column->validity);
	buffer_free(&column->values);
	buffer_free(&column->text);
}
