#include "frame/scope.h"

#include <dirent.h>

#include "frame/lineage.h"
#include "util/text.h"

/* Bounds the descriptors and the stack that a walk of cgroups takes. */
#define MAX_CGROUP_DEPTH 32

/* Up to so many processes are looked up one by one, and more in a listing of all. */
#define FEW_PROCESSES 64

struct scope {
	const struct procfs *procfs;
	bool narrowed;
	struct lineage *given; /* scope.pids */
	struct lineage *trees;
	char *cgroup; /* Its path, or empty. */
	size_t given_count;
	struct vector cgroup_pids;
	struct vector pids; /* Of all members. */
	struct buffer scratch;
};

/* A cgroup can be removed at any moment, and is then empty. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int list_cgroup(struct scope *scope, int at, const char *name, int depth)
{
	CLEANUP(directory_close) struct directory cgroup;
	struct directory_entry entry;
	int error = directory_open(&cgroup, at, name);

	if (!error)
		error = file_read(cgroup.fd, "cgroup.procs", &scope->scratch);
	for (const char *line = error ? NULL : scope->scratch.text; line;
	     line = text_next_line(line)) {
		uint64_t number = 0;

		text_unsigned(&line, &number);

		int32_t pid = (int32_t)number;

		if (pid > 0 && vector_append(&scope->cgroup_pids, &pid) < 0)
			return -ENOMEM;
	}
	while (!error_is_exhaustion(error) && depth < MAX_CGROUP_DEPTH &&
	       directory_next(&cgroup, &entry)) {
		if (entry.type == DT_DIR)
			error = list_cgroup(scope, cgroup.fd, entry.name, depth + 1);
	}
	return error_is_exhaustion(error) ? error : 0;
}

static int open_if_cgroup(int at, const char *path)
{
	int fd = file_open_directory(at, path);

	if (fd < 0 || faccessat(fd, "cgroup.procs", F_OK, 0) == 0)
		return fd;
	close(fd);
	return -ENOENT;
}

/* As a folder; or as a path in the v2 hierarchy, or else in one of the v1 hierarchies. */
static int open_cgroup(struct scope *scope)
{
	static const char *const hierarchies[] = {
		"", "unified", "systemd", "pids", "memory", "cpu"
	};
	const char *path = scope->cgroup;
	int fd = *path == '/' ? open_if_cgroup(AT_FDCWD, path) : -ENOENT;

	for (size_t i = 0; fd < 0 && !error_is_exhaustion(fd) && i < COUNT_OF(hierarchies); i++) {
		buffer_clear(&scope->scratch);
		buffer_format(&scope->scratch, "fs/cgroup/%s/%s", hierarchies[i], path);
		fd = scope->scratch.failed ?
			     -ENOMEM :
			     open_if_cgroup(scope->procfs->sys_fd, scope->scratch.text);
	}
	return fd;
}

static int list_members(struct scope *scope)
{
	struct vector *pids = &scope->pids;
	int error = 0;

	pids->count = scope->cgroup_pids.count = 0;
	if (scope->given)
		error = lineage_list(scope->given, pids);
	if (!error && scope->trees)
		error = lineage_list(scope->trees, pids);
	if (!error && *scope->cgroup) {
		/* By its path each time: a service that restarts gets a new cgroup. */
		CLEANUP(close_fd) int fd = open_cgroup(scope);

		error = fd >= 0 ? list_cgroup(scope, fd, ".", 0) : error_is_exhaustion(fd) ? fd : 0;
	}
	listing_sort(&scope->cgroup_pids);
	for (size_t i = 0; !error && i < scope->cgroup_pids.count; i++)
		error = vector_append(pids, vector_at(&scope->cgroup_pids, i));
	listing_sort(pids);
	return error;
}

static void keep_members(const struct vector *members, struct vector *listing)
{
	const int32_t *pids = members->items;
	struct listed *all = listing->items;
	size_t kept = 0;

	for (size_t i = 0, member = 0; i < listing->count; i++) {
		while (member < members->count && pids[member] < all[i].pid)
			member++;
		if (member < members->count && pids[member] == all[i].pid)
			all[kept++] = all[i];
	}
	listing->count = kept;
}

static int list_one_by_one(const struct scope *scope, bool needs_marks, struct vector *listing)
{
	int error = 0;

	listing->count = 0;
	for (size_t i = 0; !error && i < scope->pids.count; i++) {
		struct listed listed = { *(const int32_t *)vector_at(&scope->pids, i) };

		if (needs_marks)
			listed.mark = listing_mark(scope->procfs, listed.pid);
		error = vector_append(listing, &listed);
	}
	return error;
}

int scope_list(struct scope *scope, const struct tasks *tasks, bool needs_marks,
	       struct vector *listing)
{
	bool lists_all = !scope->narrowed || scope->trees || tasks;
	int error = lists_all ? listing_read(scope->procfs, tasks, listing) : 0;

	if (error || !scope->narrowed)
		return error;
	if (scope->trees)
		error = lineage_grow(scope->trees, listing, tasks);
	if (!error)
		error = list_members(scope);
	if (!error && !lists_all) {
		if (!needs_marks || scope->pids.count <= FEW_PROCESSES)
			return list_one_by_one(scope, needs_marks, listing);
		error = listing_read(scope->procfs, NULL, listing);
	}
	if (!error)
		keep_members(&scope->pids, listing);
	return error;
}

bool scope_confirm(struct scope *scope, int32_t pid, const struct proc_stat *stat)
{
	return !scope->narrowed || (scope->trees && lineage_confirm(scope->trees, pid, stat)) ||
	       (scope->given && lineage_confirm(scope->given, pid, stat)) ||
	       vector_search(&scope->cgroup_pids, &pid, compare_ids);
}

bool scope_is_small(const struct scope *scope)
{
	return scope->given && scope->given_count <= FEW_PROCESSES && !scope->trees &&
	       !*scope->cgroup;
}

bool scope_is_narrowed(const struct scope *scope)
{
	return scope->narrowed;
}

bool scope_changes_without_forks(const struct scope *scope)
{
	return *scope->cgroup;
}

static int set_cgroup(struct scope *scope, const struct isotop_options *options)
{
	const char *path = scope->cgroup;

	if (!*path)
		return 0;
	if (!scope->procfs->own_namespace) {
		options_log(
			options, ISOTOP_LOG_ERROR,
			"scope.cgroup: '%s' lists pids of this pid namespace, but the proc root is another's",
			path);
		return -EINVAL;
	}

	CLEANUP(close_fd) int fd = open_cgroup(scope);

	if (fd >= 0 || error_is_exhaustion(fd))
		return LEAST(fd, 0);
	options_log(options, ISOTOP_LOG_ERROR, "scope.cgroup: '%s' is not a cgroup", path);
	return -ENOENT;
}

static int set_roots(struct scope *scope, const char *list, struct lineage **out)
{
	CLEANUP(vector_free) struct vector pids = VECTOR(int32_t);
	int error = options_parse_pids(list, &pids);

	scope->given_count += pids.count;
	return error || !pids.count ? error : lineage_new(scope->procfs, &pids, out);
}

int scope_new(const struct isotop_options *options, const struct procfs *procfs, struct scope **out)
{
	struct scope *scope = malloc(sizeof(*scope));

	if (!scope)
		return -ENOMEM;
	*scope = (struct scope){ .procfs = procfs,
				 .pids = VECTOR(int32_t),
				 .cgroup = strdup(options_text(options, "scope.cgroup")),
				 .cgroup_pids = VECTOR(int32_t) };

	int error = scope->cgroup ?
			    set_roots(scope, options_text(options, "scope.pids"), &scope->given) :
			    -ENOMEM;

	if (!error)
		error = set_roots(scope, options_text(options, "scope.tree"), &scope->trees);
	if (!error)
		error = set_cgroup(scope, options);
	if (error) {
		scope_free(scope);
		return error;
	}
	scope->narrowed = scope->given || scope->trees || *scope->cgroup;
	*out = scope;
	return 0;
}

void scope_free(struct scope *scope)
{
	lineage_free(scope->given);
	lineage_free(scope->trees);
	vector_free(&scope->pids);
	vector_free(&scope->cgroup_pids);
	buffer_free(&scope->scratch);
	free(scope->cgroup);
	free(scope);
}
