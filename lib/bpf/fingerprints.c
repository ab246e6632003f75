#include "bpf/fingerprints.h"

#include "bpf/iterator.h"

void fingerprints_read(const struct feature *feature, struct buffer *records)
{
	if (!feature || iterator_read_all(feature, records) < 0)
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
