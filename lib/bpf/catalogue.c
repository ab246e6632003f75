#include "bpf/catalogue.h"

const struct feature_declaration feature_declarations[FEATURE_COUNT] = {
	[FEATURE_TASKS] = {
		.programs = { { "isotop_tasks", ATTACH_ITERATOR } },
		.maps = { { "task_settings" },
			  { "memories", .kernel_only = true },
			  { "per_cpu_anchor", .kernel_only = true } },
	},
	[FEATURE_FILES] = {
		.programs = { { "isotop_files", ATTACH_NOTHING } },
	},
	[FEATURE_FILE_FINGERPRINTS] = {
		.programs = { { "isotop_file_fingerprints", ATTACH_ITERATOR } },
	},
	[FEATURE_SURROUNDING_FINGERPRINTS] = {
		.programs = { { "isotop_surrounding_fingerprints", ATTACH_ITERATOR } },
	},
};
