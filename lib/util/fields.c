#include "util/fields.h"

#include "util/text.h"

static void join_state(uint8_t *state, enum isotop_state other)
{
	if (*state == ISOTOP_STATE_OFF || *state == ISOTOP_STATE_KNOWN)
		*state = other;
}

void fields_parse(const char *text, enum isotop_state text_state, const struct field *fields,
		  size_t count)
{
	/* One bit for each field: those still wanted, and those whose key has each length. */
	uint32_t wanted = (uint32_t)((UINT64_C(1) << count) - 1);
	uint32_t by_length[32] = { 0 };
	bool readable = text_state == ISOTOP_STATE_KNOWN;

	for (size_t i = 0; i < count; i++)
		by_length[strlen(fields[i].key) % COUNT_OF(by_length)] |= UINT32_C(1) << i;
	for (const char *line = text; readable && line && wanted; line = text_next_line(line)) {
		size_t length = strcspn(line, ": \t\n");
		const char *value = line + length + (line[length] == ':');

		for (uint32_t left = wanted & by_length[length % COUNT_OF(by_length)]; left;
		     left &= left - 1) {
			const struct field *field = &fields[__builtin_ctz(left)];

			if (!text_is(line, length, field->key))
				continue;
			join_state(field->state, text_size(&(const char *){ value }, field->value) ?
							 ISOTOP_STATE_KNOWN :
							 ISOTOP_STATE_UNREADABLE);
			wanted &= ~(UINT32_C(1) << (field - fields));
		}
	}
	for (; wanted; wanted &= wanted - 1)
		join_state(fields[__builtin_ctz(wanted)].state,
			   readable ? ISOTOP_STATE_UNSUPPORTED : text_state);
}
