#include "sources/gpu/engines.h"

#include <stdio.h>

#include "util/map.h"
#include "util/text.h"

#define LONGEST_NAME 40

static bool find_figure(const char *text, const char *prefix, const char *name, size_t length,
			uint64_t *figure)
{
	char key[LONGEST_NAME * 2];

	snprintf(key, sizeof(key), "%s%.*s", prefix, (int)length, name);
	return text_field(text, key, figure);
}

/* Most drivers give "drm-engine-NAME". xe gives cycles, and some give both. */
static bool parse_line(const char *text, const char *name, struct engine_time *engine)
{
	bool in_cycles = text_skip(&name, "drm-total-cycles-");

	if (!in_cycles && (!text_skip(&name, "drm-engine-") || text_skip(&name, "capacity-")))
		return false;

	size_t length = strcspn(name, ":\n");
	const char *value = name + length;
	uint64_t time_ns;

	*engine = (struct engine_time){ .name = hash_bytes(name, length), .in_cycles = in_cycles };
	if (length > LONGEST_NAME || !text_skip(&value, ":"))
		return false;
	if (!in_cycles)
		return text_unsigned(&value, &engine->busy) && text_skip(&value, "ns");
	return text_unsigned(&value, &engine->elapsed) &&
	       find_figure(text, "drm-cycles-", name, length, &engine->busy) &&
	       !find_figure(text, "drm-engine-", name, length, &time_ns);
}

bool engine_time_next(const char *text, const char **line, struct engine_time *engine)
{
	while (*line) {
		const char *current = *line;

		*line = text_next_line(current);
		if (parse_line(text, current, engine))
			return true;
	}
	return false;
}
