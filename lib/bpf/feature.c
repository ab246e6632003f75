#include "bpf/feature.h"

#include <sys/syscall.h>

#include "bpf/load.h"
#include "os/file.h"
#include "os/privilege.h"

/* The part of <linux/bpf.h> that is needed here, as older headers lack it. */
enum { MAP_LOOKUP = 1, MAP_UPDATE = 2, PROGRAM_RUN = 10, TRACEPOINT_OPEN = 17, LINK_CREATE = 28 };
enum { TRACE_ITER = 28 };

struct map_request {
	uint32_t map;
	uint32_t reserved;
	uint64_t key;
	uint64_t value;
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
	*feature = (struct feature){ &feature_declarations[id], ignores_seccomp };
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

int feature_open(struct feature_loader *loader, enum feature_id id, unsigned ahead,
		 struct feature **out, struct buffer *reason)
{
	struct feature *loaded[FEATURE_COUNT] = { 0 };

	*out = atomic_exchange(&loader->waiting[id], NULL);
	if (*out)
		return 0;

	int error = features_load(id, ahead, loader->ignores_seccomp, loaded, reason);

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

int feature_attach(struct feature *feature, struct buffer *reason)
{
	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS; i++) {
		enum attachment attachment = feature->declaration->programs[i].attachment;

		if (attachment == ATTACH_NOTHING)
			continue;

		int link = attachment == ATTACH_ITERATOR ? feature_link_iterator(feature, i, 0) :
							   link_tracepoint(feature, i);

		if (link < 0) {
			buffer_format(reason, "the BPF program cannot be attached: %s",
				      feature_is_barred(feature) ? feature_barred_reason :
								   error_text(link));
			return link;
		}
		close(feature->programs[i]);
		feature->programs[i] = -1;
		feature->links[i] = link;
	}
	return 0;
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
