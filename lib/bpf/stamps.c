#include "bpf/stamps.h"

#include "bpf/iterator.h"
#include "os/file.h"

void stamps_read(struct stamps *stamps, struct isotop_scan *scan, enum program kind,
		 struct buffer *records)
{
	if (!stamps->tried) {
		CLEANUP(close_fd) int program = iterator_load(scan, kind);

		stamps->link = program < 0 ? program : iterator_attach(program, 0);
		stamps->tried = !error_is_exhaustion(stamps->link);
	}
	if (stamps->link < 0 || iterator_read_all(stamps->link, records) < 0)
		buffer_clear(records);
}

static int compare_pid(const void *pid, const void *record)
{
	return COMPARE(*(const int32_t *)pid, ((const struct stamp_record *)record)->pid);
}

struct stamp_record stamps_find(const struct buffer *records, int32_t pid)
{
	const struct stamp_record *record =
		bsearch(&pid, buffer_text(records), records->length / sizeof(*record),
			sizeof(*record), compare_pid);

	return record ? *record : (struct stamp_record){ 0 };
}

void stamps_close(struct stamps *stamps)
{
	if (stamps->tried)
		close_fd(&stamps->link);
	stamps->tried = false;
}
