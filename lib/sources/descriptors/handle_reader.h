/*
 * Reading the handles of one process, for the source `handles`.
 *
 * A process that has not run holds what it held before, but others can delete or rename those
 * files. So each visit leaves an item for each name that can still change, with a hash of its link
 * in /proc. While the process sleeps, only those links are compared, and a file that many processes
 * hold is asked about once in a scan.
 */
#pragma once

#include <isotop/handles.h>

#include "os/mount_table.h"
#include "sources/descriptors/inspection.h"

/* The key of an item is a descriptor, or one of these. */
enum { KEY_CWD = -4, KEY_ROOT, KEY_EXE, KEY_MAPPING };

/* The key of the rows that are no descriptor. It is also the poison of `fd`. */
#define NO_FD INT32_MIN

struct name_identity {
	uint64_t mount_id; /* 0 if it is not known. */
	uint64_t inode;
	uint64_t link_hash;
};

struct watched_name {
	int32_t key;
	uint32_t padding;
	struct name_identity identity;
	uint64_t start; /* Of a mapping, whose link is named by its addresses. */
	uint64_t end;
};

/* What the visits of one scan share. */
struct handle_scan {
	uint64_t only_device; /* The options of these names. */
	uint64_t only_inode;
	struct mount_table mounts;
	struct map mount_views; /* The namespaces and roots whose mounts have been added. */
	struct map unchanged;	/* The names that have been found the same. */
	struct buffer text;
};

/* Begin with HANDLE_READER() and end with handle_reader_close(). */
struct handle_reader {
	struct inspection inspection; /* First, so that `examine` finds the rest. */
	struct handle_scan *shared;
	int folder; /* The process's, once it is needed. */
	bool has_own_mounts;
};

#define HANDLE_READER(visit) \
	((struct handle_reader){ .inspection = { visit }, .shared = (visit)->data, .folder = -1 })

void handle_reader_close(struct handle_reader *reader);

/* The descriptor of the process's folder, which stays the reader's; or an error. */
int handle_reader_folder(struct handle_reader *reader);

/* A row with nothing known yet but its kind, and with `none` for what only some kinds have. */
struct isotop_handle handle_new(const char *kind, int32_t fd);

/* Fill in the device and the inode, as far as the status has them. */
void handle_identify(struct isotop_handle *handle, const struct statx *status);

/* Fill in the mount, found by its id or else by device and path. Fails only for exhaustion. */
int handle_find_mount(struct handle_reader *reader, uint64_t mount_id,
		      struct isotop_handle *handle);

/* Whether the options `handles.device` and `handles.inode` let it through. */
bool handle_is_wanted(const struct handle_reader *reader, const struct isotop_handle *handle);

/* Add the row if it is wanted. */
int handle_add(struct handle_reader *reader, const struct isotop_handle *handle);

/* Leave an item for a name, unless it is deleted or unknown. `name` has its key and its mount. */
int handle_watch(struct handle_reader *reader, const struct isotop_handle *handle,
		 struct watched_name name);

/* Whether the links of the last visit's descriptors, or else of its other names, are the same. */
bool handle_names_hold(struct handle_reader *reader, bool of_descriptors);

/* The path of a name's link in the process's folder. Lives to the end of the full expression. */
struct proc_path watched_link(const struct watched_name *name);

/* The rows for `cwd`, `root`, `exe` and the mappings. An error leaves those that could be read. */
int handle_read_attached(struct handle_reader *reader, struct isotop_handle_list *list);
