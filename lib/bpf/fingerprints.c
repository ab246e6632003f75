#include "bpf/fingerprints.h"

static int32_t pid_at(const void *entry)
{
	return (*(const struct fingerprint_record *const *)entry)->pid;
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(pid_at(left), pid_at(right));
}

static bool keep_records(struct fingerprints *pass, const void *records, size_t length)
{
	char *kept = arena_alloc(&pass->records, length);

	if (!kept)
		return false;
	memcpy(kept, records, length);
	for (size_t offset = 0; offset < length;) {
		const struct fingerprint_record *record = (void *)(kept + offset);

		if (vector_append(&pass->by_pid, &record) < 0)
			return false;
		offset += sizeof(*record) + record->size_count * sizeof(struct file_size);
	}
	return true;
}

void fingerprints_read(const struct feature *feature, struct fingerprints *pass)
{
	CLEANUP(free_pointer) struct fingerprint_batch *batch = malloc(sizeof(*batch));

	pass->by_pid = VECTOR(const struct fingerprint_record *);
	for (uint64_t begins = 1; batch && (begins || batch->more_follow); begins = 0) {
		if (feature_run(feature, 0, &begins, sizeof(begins)) < 0 ||
		    feature_map_read(feature, 0, &(uint32_t){ 0 }, batch) < 0 ||
		    !keep_records(pass, batch->records, batch->length))
			break;
	}
	vector_sort(&pass->by_pid, compare_entries);
}

void fingerprints_free(struct fingerprints *pass)
{
	arena_free(&pass->records);
	vector_free(&pass->by_pid);
}

static int compare_pid(const void *pid, const void *entry)
{
	return COMPARE(*(const int32_t *)pid, pid_at(entry));
}

const struct fingerprint_record *fingerprints_find(const struct fingerprints *pass, int32_t pid)
{
	static const struct fingerprint_record unknown;
	const struct fingerprint_record *const *entry =
		vector_search(&pass->by_pid, &pid, compare_pid);

	return entry ? *entry : &unknown;
}
