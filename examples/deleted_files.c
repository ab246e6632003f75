/* Deleted files that still hold space, because a process has them open. */
#include "example.h"

int main(void)
{
	struct isotop_collector *collector = collector_for("open_files");
	struct isotop_snapshot *snapshot;
	const struct isotop_file *file;

	check(isotop_collector_settle(collector, 0, 10000, &snapshot), "snapshot");
	for (size_t i = 0; (file = isotop_snapshot_file(snapshot, i)); i++) {
		if (!file->deleted || file->size_bytes == 0)
			continue;
		printf("%9.1f MiB  /proc/%d/fd/%d  ", (double)file->size_bytes / MIB, file->pid,
		       file->fd);
		print_text(file->path);
		putchar('\n');
	}
	warn_of_gaps(snapshot, "open_files");

	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
	return 0;
}
