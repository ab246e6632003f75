#include "bpf/connections.h"

static int read_batch(const struct feature *feature, uint64_t bucket,
		      struct connection_batch *batch)
{
	int error = feature_run(feature, 0, &bucket, sizeof(bucket));

	if (!error)
		error = feature_map_read(feature, 0, &(uint32_t){ 0 }, batch);
	return !error && batch->next_bucket == bucket ? -EAGAIN : error;
}

int connections_visit(const struct feature *feature,
		      int (*visit)(const struct connection_record *record, void *data), void *data,
		      bool *lacks_listeners)
{
	CLEANUP(free_pointer) struct connection_batch *batch = malloc(sizeof(*batch));
	int error = 0;

	if (!batch)
		return -ENOMEM;
	for (batch->next_bucket = BUCKET_OF_NAMESPACES;
	     !error && batch->next_bucket != NO_MORE_BUCKETS;) {
		error = read_batch(feature, batch->next_bucket, batch);
		*lacks_listeners |= !error && batch->lacks_listeners;
		for (size_t i = 0; !error && i < batch->count; i++)
			error = visit(&batch->records[i], data);
	}
	return error;
}
