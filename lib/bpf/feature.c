#include "bpf/feature.h"

#include <sys/syscall.h>

#include "bpf/load.h"
#include "bpf/map_share.h"
#include "bpf/parking.h"
#include "os/file.h"
#include "os/privilege.h"

/* The part of <linux/bpf.h> that is needed here, as older headers lack it. */
enum { MAP_LOOKUP = 1, MAP_UPDATE, MAP_DELETE, MAP_LOOKUP_BATCH = 24 };
enum { PROGRAM_RUN = 10, GET_INFO = 15, TRACEPOINT_OPEN = 17, LINK_CREATE = 28 };
enum { TRACE_ITER = 28 };

struct map_request {
	uint32_t map;
	uint32_t reserved;
	uint64_t key;
	uint64_t value;
};

struct batch_request {
	uint64_t from;
	uint64_t next;
	uint64_t keys;
	uint64_t values;
	uint32_t count;
	uint32_t map;
};

struct info_request {
	uint32_t fd;
	uint32_t size;
	uint64_t info;
};

struct program_info {
	uint64_t other_members[26];
	uint64_t recursion_misses;
};

struct run_request {
	uint32_t program;
	uint32_t for_packets[9];
	uint32_t context_size;
	uint32_t reserved;
	uint64_t context;
};

struct tracepoint_request {
	uint64_t name; /* 0, as a `tp_btf` program knows its tracepoint. */
	uint32_t program;
	uint32_t reserved;
};

struct link_request {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t flags;
	uint64_t filter;
	uint32_t filter_size;
	uint32_t reserved;
};

const char feature_barred_reason[] = "a seccomp filter may kill a process that calls bpf(2); "
				     "set frame_path=bpf if this filter allows the call";

struct feature *feature_new(enum feature_id id, bool ignores_seccomp)
{
	struct feature *feature = malloc(sizeof(*feature));

	if (!feature)
		return NULL;
	*feature = (struct feature){ &feature_declarations[id], ignores_seccomp, .parking = -1 };
	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS; i++)
		feature->programs[i] = feature->links[i] = -1;
	for (size_t i = 0; i < MAX_FEATURE_MAPS; i++)
		feature->maps[i] = -1;
	return feature;
}

void feature_free(struct feature *feature)
{
	if (!feature)
		return;
	close_fd(&feature->parking);
	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS; i++) {
		close_fd(&feature->links[i]);
		close_fd(&feature->programs[i]);
	}
	for (size_t i = 0; i < MAX_FEATURE_MAPS; i++)
		close_fd(&feature->maps[i]);
	free(feature);
}

void feature_loader_keep(struct feature_loader *loader, unsigned kept)
{
	for (enum feature_id id = 0; id < FEATURE_COUNT; id++) {
		if (!(kept & FEATURE_BIT(id)))
			feature_free(atomic_exchange(&loader->waiting[id], NULL));
	}
}

void feature_loader_free(struct feature_loader *loader)
{
	feature_loader_keep(loader, 0);
	map_share_unref(atomic_exchange(&loader->share, NULL));
}

int feature_load(enum feature_id id, const struct load_settings *settings, struct feature **out,
		 struct buffer *reason)
{
	struct feature *loaded[FEATURE_COUNT] = { 0 };
	int error = features_load(id, 0, settings, loaded, reason);

	*out = loaded[id];
	return error;
}

int feature_open(struct feature_loader *loader, enum feature_id id, unsigned ahead,
		 struct feature **out, struct buffer *reason)
{
	struct feature *loaded[FEATURE_COUNT] = { 0 };

	*out = atomic_exchange(&loader->waiting[id], NULL);
	if (*out)
		return 0;

	const struct load_settings settings = { .ignores_seccomp = loader->ignores_seccomp };
	int error = features_load(id, ahead, &settings, loaded, reason);

	*out = loaded[id];
	for (enum feature_id other = 0; other < FEATURE_COUNT; other++) {
		if (other != id && loaded[other])
			feature_free(atomic_exchange(&loader->waiting[other], loaded[other]));
	}
	return error;
}

bool feature_is_barred(const struct feature *feature)
{
	return !feature->ignores_seccomp && seccomp_filters_thread();
}

int feature_request(const struct feature *feature, int command, const void *request, size_t size)
{
	if (feature_is_barred(feature))
		return -EPERM;

	long result = syscall(SYS_bpf, command, request, size);

	return result < 0 ? last_error() : (int)result;
}

int feature_link_iterator(const struct feature *feature, size_t program, int32_t tid)
{
	const struct link_request request = {
		.program = (uint32_t)feature->programs[program],
		.attach_type = TRACE_ITER,
		.filter = tid ? (uintptr_t)&tid : 0,
		.filter_size = tid ? sizeof(tid) : 0,
	};

	return feature_request(feature, LINK_CREATE, &request, sizeof(request));
}

static int link_tracepoint(const struct feature *feature, size_t program)
{
	const struct tracepoint_request request = { .program =
							    (uint32_t)feature->programs[program] };

	return feature_request(feature, TRACEPOINT_OPEN, &request, sizeof(request));
}

void feature_close_program(struct feature *feature, size_t program)
{
	close_fd(&feature->programs[program]);
	feature->programs[program] = -1;
}

static int count_tracepoints(const struct feature *feature)
{
	int count = 0;

	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS; i++)
		count += feature->declaration->programs[i].attachment == ATTACH_TRACEPOINT;
	return count;
}

static int link_tracepoints(struct feature *feature)
{
	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS; i++) {
		if (feature->declaration->programs[i].attachment != ATTACH_TRACEPOINT)
			continue;

		int link = link_tracepoint(feature, i);

		if (link < 0)
			return link;
		feature->links[i] = link;
	}
	return 0;
}

int feature_attach(struct feature *feature, struct buffer *reason)
{
	int error = link_tracepoints(feature);

	if (!error && count_tracepoints(feature)) {
		int parking = parking_open(feature->programs, feature->links, MAX_FEATURE_PROGRAMS);

		feature->parking = GREATEST(parking, -1);
		error = LEAST(parking, 0);
	}
	if (error)
		buffer_format(reason, "the BPF program cannot be attached: %s",
			      feature_is_barred(feature) ? feature_barred_reason :
							   error_text(error));
	return error;
}

int feature_run(const struct feature *feature, size_t program, void *context, size_t size)
{
	/* Not const: the kernel writes the program's result into `for_packets`. */
	struct run_request request = { .program = (uint32_t)feature->programs[program],
				       .context_size = (uint32_t)size,
				       .context = (uintptr_t)context };

	return feature_request(feature, PROGRAM_RUN, &request, sizeof(request));
}

static int request_of_map(const struct feature *feature, int command, size_t map, const void *key,
			  const void *value)
{
	const struct map_request request = { .map = (uint32_t)feature->maps[map],
					     .key = (uintptr_t)key,
					     .value = (uintptr_t)value };

	return feature_request(feature, command, &request, sizeof(request));
}

int feature_map_read(const struct feature *feature, size_t map, const void *key, void *value)
{
	return request_of_map(feature, MAP_LOOKUP, map, key, value);
}

int feature_map_write(const struct feature *feature, size_t map, const void *key, const void *value)
{
	return request_of_map(feature, MAP_UPDATE, map, key, value);
}

int feature_map_remove(const struct feature *feature, size_t map, const void *key)
{
	return request_of_map(feature, MAP_DELETE, map, key, NULL);
}

int feature_map_list(const struct feature *feature, size_t map, struct vector *keys,
		     struct vector *values)
{
	const uint32_t batch = 1024;
	uint64_t cursor = 0;
	int error = 0;

	keys->count = values->count = 0;
	for (bool first = true; !error; first = false) {
		if (vector_reserve(keys, keys->count + batch) < 0 ||
		    vector_reserve(values, values->count + batch) < 0)
			return -ENOMEM;

		/* Not const: the kernel writes how many it has given. */
		struct batch_request request = {
			.from = first ? 0 : (uintptr_t)&cursor,
			.next = (uintptr_t)&cursor,
			.keys = (uintptr_t)vector_at(keys, keys->count),
			.values = (uintptr_t)vector_at(values, values->count),
			.count = batch,
			.map = (uint32_t)feature->maps[map],
		};

		error = feature_request(feature, MAP_LOOKUP_BATCH, &request, sizeof(request));
		if (error && error != -ENOENT)
			return error;
		keys->count = values->count += request.count;
	}
	return 0;
}

int feature_count_skipped(const struct feature *feature, uint64_t *skipped)
{
	*skipped = 0;
	for (int i = 0; i < count_tracepoints(feature); i++) {
		CLEANUP(close_fd) int program = parking_copy_program(feature->parking, i);

		if (program < 0)
			return program;

		struct program_info info = { 0 };
		struct info_request request = { (uint32_t)program, sizeof(info), (uintptr_t)&info };
		int error = feature_request(feature, GET_INFO, &request, sizeof(request));

		if (error)
			return error;
		*skipped += info.recursion_misses;
	}
	return 0;
}
