#include "bpf/fingerprints.h"

#include "bpf/iterator.h"

static int32_t pid_at(const void *entry)
{
	return (*(const struct fingerprint_record *const *)entry)->pid;
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(pid_at(left), pid_at(right));
}

static void index_records(struct fingerprints *pass)
{
	bool in_order = true;
	int32_t last_pid = 0;

	pass->by_pid = VECTOR(const struct fingerprint_record *);
	for (size_t offset = 0; offset < pass->records.length;) {
		const struct fingerprint_record *record = (void *)(pass->records.text + offset);

		if (vector_append(&pass->by_pid, &record) < 0)
			break;
		in_order &= record->pid >= last_pid;
		last_pid = record->pid;
		offset += sizeof(*record) + record->size_count * sizeof(struct file_size);
	}
	if (!in_order)
		vector_sort(&pass->by_pid, compare_entries);
}

void fingerprints_read_files(const struct feature *feature, struct fingerprints *pass)
{
	iterator_read_all(feature, &pass->records);
	index_records(pass);
}

void fingerprints_read_surroundings(const struct feature *feature, struct fingerprints *pass)
{
	CLEANUP(free_pointer) struct surroundings_batch *batch = malloc(sizeof(*batch));

	for (uint64_t begins = 1; batch && (begins || batch->more_follow); begins = 0) {
		if (feature_run(feature, 0, &begins, sizeof(begins)) < 0 ||
		    feature_map_read(feature, 0, &(uint32_t){ 0 }, batch) < 0)
			break;
		buffer_append(&pass->records, (const char *)batch->records,
			      batch->count * sizeof(*batch->records));
	}
	index_records(pass);
}

void fingerprints_free(struct fingerprints *pass)
{
	buffer_free(&pass->records);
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
