#include "sources/machine/disk_line.h"

#include "util/text.h"

bool disk_line_parse(const char *text, struct disk_line *line)
{
	uint64_t *figures = line->figures;

	*line = (struct disk_line){ 0 };
	if (!text_device(&text, "", &line->device) ||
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
