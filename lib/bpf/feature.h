/*
 * A feature is a group of BPF programs with their maps and links, as catalogue.c declares it. Its
 * owner opens it, writes its settings to a map, attaches it, and frees it, which leaves nothing in
 * the kernel. Programs and maps are named by their places in the declaration.
 *
 * Most of the time and memory of a load go into parsing the kernel's types. So one load can also
 * make features ahead of their use, which wait in the loader, unattached, until they are opened.
 *
 * Functions return a negative errno.
 */
#pragma once

#include "bpf/catalogue.h"
#include "util/buffer.h"
#include "util/vector.h"

/* All zero is ready for use. Any thread may open a feature. */
struct feature_loader {
	/* The user vouches that a filter allows bpf(2). Set before any load. */
	bool ignores_seccomp;
	_Atomic(struct feature *) waiting[FEATURE_COUNT];
	_Atomic(struct map_share *) share;
};

struct load_settings {
	bool ignores_seccomp;
	uint32_t capacities[MAX_FEATURE_MAPS]; /* 0 leaves a map as its source declares it. */
};

/*
 * Descriptors, or -1. An attached iterator has its link in place of its own descriptor, and the
 * program of an attached tracepoint is parked with its link.
 */
struct feature {
	const struct feature_declaration *declaration;
	bool ignores_seccomp;
	int programs[MAX_FEATURE_PROGRAMS];
	int links[MAX_FEATURE_PROGRAMS];
	int maps[MAX_FEATURE_MAPS];
	int parking; /* See parking.h. */
};

/* Free the waiting features, but for those in the set `kept`. */
void feature_loader_keep(struct feature_loader *loader, unsigned kept);
void feature_loader_free(struct feature_loader *loader);

/*
 * Take a waiting feature, or load it together with those of the set `ahead` that load too. On
 * failure the cause is added to `reason`.
 */
int feature_open(struct feature_loader *loader, enum feature_id id, unsigned ahead,
		 struct feature **out, struct buffer *reason);

/* Load a feature by itself, with maps of a chosen size. Otherwise as feature_open(). */
int feature_load(enum feature_id id, const struct load_settings *settings, struct feature **out,
		 struct buffer *reason);

/* Attach each program as it is declared. On failure the cause is added to `reason`. */
int feature_attach(struct feature *feature, struct buffer *reason);

/* Takes NULL. */
void feature_free(struct feature *feature);

/* Whether a seccomp filter on this thread keeps the feature from bpf(2). Calls then give -EPERM. */
bool feature_is_barred(const struct feature *feature);
extern const char feature_barred_reason[];

/* bpf(2), unless the feature is barred. The kernel takes what lies beyond `size` to be zero. */
int feature_request(const struct feature *feature, int command, const void *request, size_t size);

/* Returns a new link of an iterator, over one thread or with `tid` 0 over our pid namespace. */
int feature_link_iterator(const struct feature *feature, size_t program, int32_t tid);

/* Run a `syscall` program, which can read and write `context`. */
int feature_run(const struct feature *feature, size_t program, void *context, size_t size);

/* Close a program that has done its work. */
void feature_close_program(struct feature *feature, size_t program);

int feature_map_read(const struct feature *feature, size_t map, const void *key, void *value);
int feature_map_write(const struct feature *feature, size_t map, const void *key,
		      const void *value);
int feature_map_remove(const struct feature *feature, size_t map, const void *key);

/* Replace the items of the two vectors with the keys and values of a hash map. */
int feature_map_list(const struct feature *feature, size_t map, struct vector *keys,
		     struct vector *values);

/*
 * How often the kernel has left out a tracepoint's program, as it was running on that CPU. This
 * needs a free descriptor.
 */
int feature_count_skipped(const struct feature *feature, uint64_t *skipped);
