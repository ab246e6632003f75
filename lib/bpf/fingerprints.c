#include "bpf/fingerprints.h"

#include "bpf/iterator.h"
#include "os/file.h"

void fingerprints_read(struct fingerprints *fingerprints, struct isotop_scan *scan,
		       enum program kind, struct buffer *records)
{
	if (!fingerprints->tried) {
		CLEANUP(close_fd) int program = iterator_load(scan, kind);

		fingerprints->link = program < 0 ? program : iterator_attach(program, 0);
		fingerprints->tried = !error_is_exhaustion(fingerprints->link);
	}
	if (fingerprints->link < 0 || iterator_read_all(fingerprints->link, records) < 0)
		buffer_clear(records);
}

static int compare_pid(const void *pid, const void *record)
{
	return COMPARE(*(const int32_t *)pid, ((const struct fingerprint_record *)record)->pid);
}

struct fingerprint_record fingerprints_find(const struct buffer *records, int32_t pid)
{
	const struct fingerprint_record *record =
		bsearch(&pid, buffer_text(records), records->length / sizeof(*record),
			sizeof(*record), compare_pid);

	return record ? *record : (struct fingerprint_record){ 0 };
}

void fingerprints_close(struct fingerprints *fingerprints)
{
	if (fingerprints->tried)
		close_fd(&fingerprints->link);
	fingerprints->tried = false;
}
