#include "sources/machine/interrupt_line.h"

#include "util/text.h"

#define DIGITS "0123456789"

int interrupt_header_parse(const char *text, struct vector *cpus)
{
	for (uint64_t number; text_skip(&text, "CPU") && text_unsigned(&text, &number);) {
		int32_t cpu = (int32_t)number;

		if (number > INT32_MAX)
			return -EBADMSG;
		if (vector_append(cpus, &cpu) < 0)
			return -ENOMEM;
	}
	return cpus->count ? 0 : -EBADMSG;
}

static struct excerpt rest_of_line(const char *text)
{
	struct excerpt rest;

	rest.text = text_rest_of_line(text, &rest.length);
	return rest;
}

/* The chip's own number for the interrupt: "27", or with the handler's name, "5-edge". */
static bool is_hardware_number(const char *word)
{
	size_t digits = strspn(word, DIGITS);

	return digits && strchr("- \n", word[digits]);
}

/* "CHIP [NUMBER] [Level|Edge] [-HANDLER]  DEVICE, DEVICE", where a chip can be several words. */
static void parse_wiring(const char *text, struct interrupt_line *line)
{
	line->chip.text = text_word(&text, NULL);
	if (!line->chip.text)
		return;
	while (text[0] == ' ' && !strchr("- \n", text[1]) && !is_hardware_number(text + 1) &&
	       text_word(&text, NULL))
		continue;
	line->chip.length = (size_t)(text - line->chip.text);
	if (is_hardware_number(rest_of_line(text).text))
		text_word(&text, NULL);
	if (!text_skip(&text, "Level"))
		text_skip(&text, "Edge");
	if (*rest_of_line(text).text == '-')
		text_word(&text, NULL);
	line->devices = rest_of_line(text);
}

int interrupt_line_parse(const char *text, size_t cpu_count, struct interrupt_line *line,
			 struct vector *counts)
{
	const char *name = text + strspn(text, " \t");
	size_t length = strcspn(name, ":\n");

	*line = (struct interrupt_line){ .name = { name, length } };
	counts->count = 0;
	if (length == 0 || name[length] != ':')
		return -EBADMSG;
	text = name + length + 1;
	for (const char *next = text; counts->count < cpu_count; text = next) {
		uint64_t count;

		if (!text_unsigned(&next, &count) || !strchr(" \t\n", *next))
			break;
		if (vector_append(counts, &count) < 0)
			return -ENOMEM;
	}
	if (strspn(name, DIGITS) == length)
		parse_wiring(text, line);
	else
		line->description = rest_of_line(text);

	/* With one CPU, only the name tells these rows from the others. */
	line->machine_wide =
		counts->count == 1 && (cpu_count > 1 || text_skip(&name, "ERR:") ||
				       text_skip(&name, "Err:") || text_skip(&name, "MIS:"));
	return 0;
}
