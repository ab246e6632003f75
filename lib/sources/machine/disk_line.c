#include "sources/machine/disk_line.h"

#include <sys/sysmacros.h>

#include "util/text.h"

static bool parse_device(const char **cursor, const char *separator, uint64_t *device)
{
	uint64_t major_number;
	uint64_t minor_number;

	if (!text_unsigned(cursor, &major_number) || !text_skip(cursor, separator) ||
	    !text_unsigned(cursor, &minor_number) || (major_number | minor_number) > UINT32_MAX)
		return false;
	*device = makedev((unsigned)major_number, (unsigned)minor_number);
	return true;
}

bool disk_number_parse(const char *text, uint64_t *device)
{
	return parse_device(&text, ":", device);
}

bool disk_line_parse(const char *text, struct disk_line *line)
{
	uint64_t *figures = line->figures;

	*line = (struct disk_line){ 0 };
	if (!parse_device(&text, "", &line->device) ||
	    !(line->name = text_word(&text, &line->name_length)))
		return false;
	while (line->figure_count < DISK_FIGURE_COUNT &&
	       text_unsigned(&text, &figures[line->figure_count]))
		line->figure_count++;
	if (line->figure_count < DISK_FIGURE_COUNT && text_word(&text, NULL))
		return false;
	/* The short line that partitions once had: reads, their sectors, writes, their sectors. */
	if (line->figure_count == 4) {
		figures[DISK_WRITE_SECTORS] = figures[3];
		figures[DISK_WRITES] = figures[2];
		figures[DISK_READ_SECTORS] = figures[1];
	}
	return (line->figure_count == 4 || line->figure_count > DISK_QUEUE_MS) &&
	       (figures[DISK_READ_SECTORS] | figures[DISK_WRITE_SECTORS] |
		figures[DISK_DISCARD_SECTORS]) < UINT64_MAX / DISK_SECTOR_BYTES;
}
