/*
 * The BPF features that there are. To add one, declare it here and in catalogue.c, and list its
 * source under programs/ in meson.build.
 */
#pragma once

#include "util/base.h"

enum feature_id {
	FEATURE_TASKS,
	FEATURE_DIRECT_READS, /* See programs/field.h. */
	FEATURE_FILES,
	FEATURE_FILE_FINGERPRINTS,
	FEATURE_SURROUNDING_FINGERPRINTS,
	FEATURE_CONNECTIONS,
	FEATURE_LIFE_HOOKS,
	FEATURE_NET_HOOKS,
	FEATURE_COUNT
};

/* A set of features has this bit for each. */
#define FEATURE_BIT(id) (1U << (id))

#define MAX_FEATURE_PROGRAMS 8
#define MAX_FEATURE_MAPS 8

/* What feature_attach() does with a program. */
enum attachment {
	ATTACH_NOTHING,	   /* One that the library runs, or an iterator that it links itself. */
	ATTACH_TRACEPOINT, /* A `tp_btf/` program. */
};

/* Names are those in the BPF source. Each list ends at the first entry without a name. */
struct feature_declaration {
	struct {
		const char *name;
		enum attachment attachment;
	} programs[MAX_FEATURE_PROGRAMS];
	struct {
		const char *name;
		bool kernel_only; /* Only the programs use the map, so no descriptor is kept. */
	} maps[MAX_FEATURE_MAPS];
};

extern const struct feature_declaration feature_declarations[FEATURE_COUNT];
