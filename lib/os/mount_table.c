#include "os/mount_table.h"

#include "util/text.h"

int mount_table_add(struct mount_table *table, const char *text, const char *root)
{
	for (; text; text = text_next_line(text)) {
		const char *cursor = text;
		struct mount_line line;

		if (!text_unsigned(&cursor, &line.id) || mount_table_find(table, line.id) ||
		    !mount_line_parse(text, &table->strings, &line))
			continue;
		if (strcmp(root, "/") != 0)
			line.point = arena_format(&table->strings, "%s%s", root,
						  strcmp(line.point, "/") == 0 ? "" : line.point);

		struct mount_line *kept = map_insert(&table->mounts, &line.id);

		if (!kept)
			return -ENOMEM;
		*kept = line;
	}
	return table->strings.failed ? -ENOMEM : 0;
}

const struct mount_line *mount_table_find(const struct mount_table *table, uint64_t id)
{
	return map_find(&table->mounts, &id);
}

const struct mount_line *mount_table_guess(const struct mount_table *table, uint64_t device,
					   const char *path)
{
	const struct mount_line *best = NULL;
	const struct mount_line *line;

	for (size_t position = 0; (line = map_next(&table->mounts, &position, NULL));) {
		if (line->device == device && path_below(path, line->point) &&
		    (!best || strlen(line->point) > strlen(best->point)))
			best = line;
	}
	return best;
}

void mount_table_free(struct mount_table *table)
{
	map_free(&table->mounts);
	arena_free(&table->strings);
}

const char *path_below(const char *path, const char *folder)
{
	size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return strcmp(path, "/") == 0 ? "" : path + length;
}
