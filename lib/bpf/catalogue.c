#include "bpf/catalogue.h"

const struct feature_declaration feature_declarations[FEATURE_COUNT] = {
	[FEATURE_TASKS] = {
		.programs = { { "isotop_tasks", ATTACH_NOTHING } },
		.maps = { { "task_batch" },
			  { "memories", .kernel_only = true },
			  { "task_order", .kernel_only = true },
			  { "per_cpu_anchor", .kernel_only = true } },
	},
	[FEATURE_DIRECT_READS] = {
		.programs = { { "isotop_direct_reads", ATTACH_NOTHING } },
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
