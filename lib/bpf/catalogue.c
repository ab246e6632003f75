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
		.programs = { { "isotop_file_fingerprints", ATTACH_NOTHING } },
		.maps = { { "tables_batch" } },
	},
	[FEATURE_SURROUNDING_FINGERPRINTS] = {
		.programs = { { "isotop_surrounding_fingerprints", ATTACH_NOTHING } },
		.maps = { { "surroundings" } },
	},
	[FEATURE_CONNECTIONS] = {
		.programs = { { "isotop_connections", ATTACH_NOTHING } },
		.maps = { { "connection_batch" } },
	},
	/* hooks.c relies on the place of isotop_find_namespaces, and on the order of the maps. */
	[FEATURE_LIFE_HOOKS] = {
		.programs = { { "isotop_life_fork", ATTACH_TRACEPOINT },
			      { "isotop_find_namespaces", ATTACH_NOTHING },
			      { "isotop_life_exec", ATTACH_TRACEPOINT },
			      { "isotop_life_exit", ATTACH_TRACEPOINT },
			      { "isotop_life_free", ATTACH_TRACEPOINT } },
		.maps = { { "hook_settings" }, { "hook_losses" }, { "hook_members" },
			  { "life_ring" }, { "life_net_slot" },
			  { "life_exited" }, { "life_drafts", .kernel_only = true } },
	},
	[FEATURE_NET_HOOKS] = {
		.programs = { { "isotop_net_send", ATTACH_TRACEPOINT },
			      { "isotop_find_namespaces", ATTACH_NOTHING },
			      { "isotop_net_receive", ATTACH_TRACEPOINT },
			      { "isotop_net_splice", ATTACH_TRACEPOINT },
			      { "isotop_net_fork", ATTACH_TRACEPOINT },
			      { "isotop_net_exit", ATTACH_TRACEPOINT },
			      { "isotop_net_free", ATTACH_TRACEPOINT } },
		.maps = { { "hook_settings" }, { "hook_losses" }, { "hook_members" },
			  { "net_accounts" }, { "net_marks", .kernel_only = true } },
	},
};
