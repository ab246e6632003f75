#include "sources/machine/system_files.h"

#include "util/fields.h"
#include "util/text.h"

/* The kernel's "no limit" is the largest long. */
#define NO_FILE_LIMIT INT64_MAX

static void scale(uint64_t *value, uint64_t unit, uint8_t *state)
{
	if (__builtin_mul_overflow(*value, unit, value))
		*state = ISOTOP_STATE_UNREADABLE;
}

void vmstat_parse(const char *text, enum isotop_state read, uint64_t page_bytes,
		  struct isotop_system_detail *part)
{
	const struct field fields[] = {
		{ "pgpgin", &part->page_in_bytes, &part->paging_state },
		{ "pgpgout", &part->page_out_bytes, &part->paging_state },
		{ "pgfault", &part->page_faults, &part->paging_state },
		{ "pgmajfault", &part->major_page_faults, &part->paging_state },
		{ "pswpin", &part->swap_in_bytes, &part->swapping_state },
		{ "pswpout", &part->swap_out_bytes, &part->swapping_state },
	};

	fields_parse(text, read, fields, COUNT_OF(fields));
	/* Despite their names, the first two count KiB. */
	scale(&part->page_in_bytes, 1024, &part->paging_state);
	scale(&part->page_out_bytes, 1024, &part->paging_state);
	scale(&part->swap_in_bytes, page_bytes, &part->swapping_state);
	scale(&part->swap_out_bytes, page_bytes, &part->swapping_state);
}

void file_count_parse(const char *text, enum isotop_state read, struct isotop_system_detail *part)
{
	uint64_t unused;

	part->open_files_state = read;
	if (read == ISOTOP_STATE_KNOWN &&
	    (!text_unsigned(&text, &part->open_files) || !text_unsigned(&text, &unused) ||
	     !text_unsigned(&text, &part->open_files_limit)))
		part->open_files_state = ISOTOP_STATE_UNREADABLE;
	part->open_files_limit_state = part->open_files_state;
	if (part->open_files_limit >= NO_FILE_LIMIT)
		part->open_files_limit_state = ISOTOP_STATE_NONE;
}

/* A line is "name type value". Blanking the type leaves a line like those of meminfo. */
static void blank_types(char *text)
{
	for (const char *line = text; line; line = text_next_line(line)) {
		const char *cursor = line;
		size_t length = 0;
		const char *type = text_word(&cursor, NULL) ? text_word(&cursor, &length) : NULL;

		if (type)
			memset(text + (type - text), ' ', length);
	}
}

void arcstats_parse(char *text, enum isotop_state read, struct isotop_system_detail *part)
{
	uint8_t *compression = &part->arc_compression_state;
	const struct field fields[] = {
		{ "size", &part->arc_bytes, &part->arc_state },
		{ "c_min", &part->arc_min_bytes, &part->arc_state },
		{ "c_max", &part->arc_max_bytes, &part->arc_state },
		{ "mfu_size", &part->arc_frequent_bytes, &part->arc_state },
		{ "mru_size", &part->arc_recent_bytes, &part->arc_state },
		{ "anon_size", &part->arc_anonymous_bytes, &part->arc_state },
		{ "hdr_size", &part->arc_header_bytes, &part->arc_state },
		{ "hits", &part->arc_hits, &part->arc_state },
		{ "misses", &part->arc_misses, &part->arc_state },
		{ "compressed_size", &part->arc_compressed_bytes, compression },
		{ "uncompressed_size", &part->arc_uncompressed_bytes, compression },
	};

	if (read == ISOTOP_STATE_KNOWN)
		blank_types(text);
	fields_parse(text, read, fields, COUNT_OF(fields));
}

bool zram_parse(const char *text, struct isotop_system_detail *part)
{
	uint64_t *sums[] = { &part->zram_stored_bytes, &part->zram_compressed_bytes,
			     &part->zram_memory_bytes };
	uint64_t bytes;

	for (size_t i = 0; i < COUNT_OF(sums); i++) {
		if (!text_unsigned(&text, &bytes) ||
		    __builtin_add_overflow(*sums[i], bytes, sums[i]))
			return false;
	}
	return true;
}

struct isotop_cpu_detail *cpu_detail_at(struct vector *cpus, size_t number)
{
	while (cpus->count <= number) {
		if (!vector_push(cpus))
			return NULL;
	}
	return vector_at(cpus, number);
}

static bool skip_key(const char **cursor, const char *key)
{
	const char *rest = *cursor;

	if (**cursor != *key || !text_skip(&rest, key) || !text_skip(&rest, ":"))
		return false;
	*cursor = rest;
	return true;
}

/* The keys are those of x86, s390, POWER and LoongArch. ARM and RISC-V give no clock. */
int cpuinfo_parse(const char *text, struct vector *cpus)
{
	uint64_t number = MOST_CPUS;

	for (const char *line = text; line; line = text_next_line(line)) {
		const char *cursor = line;
		double megahertz;

		if (skip_key(&cursor, "processor") || skip_key(&cursor, "cpu number")) {
			if (!text_unsigned(&cursor, &number))
				number = MOST_CPUS;
			continue;
		}
		if (number >= MOST_CPUS ||
		    !(skip_key(&cursor, "cpu MHz") || skip_key(&cursor, "cpu MHz dynamic") ||
		      skip_key(&cursor, "clock") || skip_key(&cursor, "CPU MHz")))
			continue;

		struct isotop_cpu_detail *cpu = cpu_detail_at(cpus, (size_t)number);

		if (!cpu)
			return -ENOMEM;

		bool valid = text_decimal(&cursor, &megahertz) && megahertz > 0 && megahertz < 1e9;

		cpu->cpuinfo_clock_state = valid ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
		cpu->cpuinfo_clock_hz = valid ? (uint64_t)(megahertz * 1e6 + 0.5) : 0;
	}
	return 0;
}
