/* A selection as comma-separated values. */
#include "output/write.h"
#include "query/selection.h"

/* A spreadsheet may skip blanks before it decides that a cell is a formula. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text);
}

/* Always in quotes, which tells empty from unknown, and keeps ';' from starting a cell. */
static void write_text(struct buffer *out, const char *text)
{
	uint32_t code;

	buffer_add(out, looks_like_formula(text) ? "\"'" : "\"");
	for (size_t length; *text; text += length) {
		length = utf8_next(text, &code);
		if (code == '"') {
			buffer_add(out, "\"\"");
		} else if (code == NOT_UTF8 || is_control(code)) {
			for (size_t i = 0; i < length; i++)
				buffer_format(out, "\\x%02x", (unsigned char)text[i]);
		} else {
			buffer_append(out, text, length);
		}
	}
	buffer_add(out, "\"");
}

static void write_header(struct buffer *out, const struct isotop_selection *selection,
			 unsigned flags)
{
	const struct isotop_column *column;

	if (flags & ISOTOP_CSV_TIME)
		buffer_add(out, "sample_unix");
	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		buffer_separate(out, ",");
		buffer_add(out, column->name);
	}
	buffer_add(out, selection->picked ? "" : ",states");
	buffer_add(out, selection->key ? ",unknown_members\n" : "\n");
}

static void write_states(struct buffer *out, const struct isotop_selection *selection,
			 const struct cell *cells)
{
	buffer_add(out, ",");
	for (size_t i = 0, written = 0; i < selection->shown.count; i++) {
		if (selection_opens_state(selection, cells, i))
			buffer_format(out, "%s%s:%s", written++ ? " " : "",
				      isotop_selection_column(selection, i)->state,
				      isotop_state_name(cells[i].state));
	}
}

static void write_unknown_members(struct buffer *out, const struct isotop_selection *selection,
				  const struct cell *cells)
{
	buffer_add(out, ",");
	for (size_t i = 0, written = 0; i < selection->shown.count; i++) {
		if (cells[i].unknown_members)
			buffer_format(out, "%s%s:%u", written++ ? " " : "",
				      isotop_selection_column(selection, i)->name,
				      cells[i].unknown_members);
	}
}

static void write_row(struct buffer *out, const struct isotop_selection *selection,
		      const struct cell *cells, unsigned flags)
{
	size_t start = out->length;

	if (flags & ISOTOP_CSV_TIME)
		write_double(out, isotop_snapshot_time_unix(selection->snapshot));
	for (size_t i = 0; i < selection->shown.count; i++) {
		enum isotop_type type = isotop_selection_column(selection, i)->type;

		buffer_add(out, i || (flags & ISOTOP_CSV_TIME) ? "," : "");
		if (cells[i].state == ISOTOP_STATE_KNOWN && type == ISOTOP_TYPE_STRING)
			write_text(out, cells[i].value.text);
		else if (cells[i].state == ISOTOP_STATE_KNOWN)
			write_number(out, cells[i].value, type);
	}
	if (!selection->picked)
		write_states(out, selection, cells);
	if (selection->key)
		write_unknown_members(out, selection, cells);
	/* Readers pass over an empty line, which would lose the row. */
	buffer_add(out, out->length == start ? "\"\"\n" : "\n");
}

int isotop_selection_to_csv(const struct isotop_selection *selection, unsigned flags, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(vector_free) struct vector cells = VECTOR(struct cell);

	if (!(flags & ISOTOP_CSV_NO_HEADER))
		write_header(&text, selection, flags);
	for (size_t row = 0; row < selection->rows.count; row++) {
		if (selection_read_row(selection, row, &cells) < 0)
			return -ENOMEM;
		write_row(&text, selection, cells.items, flags);
	}
	return write_finish(&text, 0, out);
}
