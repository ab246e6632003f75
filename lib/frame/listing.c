#include "frame/listing.h"

static bool ascends(const struct vector *items)
{
	for (size_t i = 1; i < items->count; i++) {
		if (compare_ids(vector_at(items, i - 1), vector_at(items, i)) >= 0)
			return false;
	}
	return true;
}

void listing_sort(struct vector *items)
{
	size_t kept = 1;

	if (ascends(items))
		return;
	vector_sort(items, compare_ids);
	for (size_t i = 1; i < items->count; i++) {
		if (compare_ids(vector_at(items, kept - 1), vector_at(items, i)) != 0)
			memmove(vector_at(items, kept++), vector_at(items, i), items->item_size);
	}
	items->count = kept;
}

static int list_tasks(const struct tasks *tasks, struct vector *listing)
{
	const struct task_entry *all = tasks->list.items;

	if (vector_reserve(listing, tasks->list.count) < 0)
		return -ENOMEM;

	struct listed *listed = listing->items;

	for (size_t i = 0; i < tasks->list.count; i++)
		listed[i] = (struct listed){ all[i].pid, (uint64_t)all[i].head->start_bits + 1 };
	listing->count = tasks->list.count;
	return 0;
}

static int list_folders(const struct procfs *procfs, struct vector *listing)
{
	CLEANUP(directory_close) struct directory root;
	struct directory_entry entry;

	directory_open(&root, procfs->fd, ".");
	while (directory_next(&root, &entry)) {
		if (entry.number > 0 &&
		    vector_append(listing, &(struct listed){ entry.number, entry.inode }) < 0)
			return -ENOMEM;
	}
	listing_sort(listing);
	return root.error;
}

int listing_read(const struct procfs *procfs, const struct tasks *tasks, struct vector *listing)
{
	listing->count = 0;
	return tasks ? list_tasks(tasks, listing) : list_folders(procfs, listing);
}

uint64_t listing_mark(const struct procfs *procfs, int32_t pid)
{
	struct stat status;

	return fstatat(procfs->fd, proc_path(pid, "").text, &status, 0) == 0 ? status.st_ino : 0;
}
