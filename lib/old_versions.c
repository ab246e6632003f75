/* Written by ./dev abi. docs/abi.md explains the versions. */
/* Each function here is an accessor as an earlier release had it: the row has only grown since. */
#include <isotop/isotop.h>

/* clang-format off */
#define OLD_VERSION(name, major, minor, row, parameters, arguments) \
	const struct row *name##_##major##_##minor parameters; \
	const struct row *name##_##major##_##minor parameters { return name arguments; } \
	__asm__(".symver " #name "_" #major "_" #minor ", " #name "@ISOTOP_" #major "." #minor)

OLD_VERSION(isotop_snapshot_cgroup, 1, 0, isotop_cgroup, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_command, 1, 0, isotop_command, (const struct isotop_snapshot *snapshot, size_t process), (snapshot, process));
OLD_VERSION(isotop_snapshot_cpu, 1, 0, isotop_cpu, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_file, 1, 0, isotop_file, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_find_cgroup, 1, 0, isotop_cgroup, (const struct isotop_snapshot *snapshot, const char *path), (snapshot, path));
OLD_VERSION(isotop_snapshot_life_event, 1, 0, isotop_life_event, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_lock, 1, 0, isotop_lock, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_memory_detail, 1, 0, isotop_memory_detail, (const struct isotop_snapshot *snapshot, size_t process), (snapshot, process));
OLD_VERSION(isotop_snapshot_open_files, 1, 0, isotop_open_files, (const struct isotop_snapshot *snapshot, size_t process), (snapshot, process));
OLD_VERSION(isotop_snapshot_process, 1, 0, isotop_process, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_process_detail, 1, 0, isotop_process_detail, (const struct isotop_snapshot *snapshot, size_t process), (snapshot, process));
OLD_VERSION(isotop_snapshot_socket, 1, 0, isotop_socket, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
OLD_VERSION(isotop_snapshot_system, 1, 0, isotop_system, (const struct isotop_snapshot *snapshot), (snapshot));
OLD_VERSION(isotop_snapshot_thread, 1, 0, isotop_thread, (const struct isotop_snapshot *snapshot, size_t index), (snapshot, index));
/* clang-format on */
