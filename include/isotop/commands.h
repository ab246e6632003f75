/* The source `commands`: what each process runs, as whom, and in which cgroup. */
#ifndef ISOTOP_COMMANDS_H
#define ISOTOP_COMMANDS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. A new or renamed process is read at once, without waiting for a cycle. */
#define ISOTOP_SOURCE_COMMANDS (UINT64_C(1) << 0)

/** A part of `processes`. It is partial where the command was cut. */
struct isotop_command {
	struct isotop_reading reading;
	/** The arguments, joined by spaces. By command_state: none for zombies, kernel threads. */
	const char *command;
	const char *exe;  /**< By exe_state. */
	const char *user; /**< Of the effective uid. Its number if it has no name. By user_state. */
	/** By cgroup_state. On cgroup v1, the deepest of its paths. */
	const char *cgroup;
	const char *unit;	  /**< By unit_state. */
	const char *user_unit;	  /**< By user_unit_state. */
	const char *container_id; /**< By container_state. */

	/* By command_state. */
	uint32_t argument_count;
	uint8_t command_truncated;

	uint8_t exe_deleted; /**< By exe_state. */

	uint8_t command_state;
	uint8_t exe_state;
	uint8_t user_state;
	uint8_t cgroup_state;
	uint8_t unit_state;
	uint8_t user_unit_state;
	uint8_t container_state;
	uint8_t program_state;
	uint8_t reserved[2];

	/**
	 * By program_state. Its name, and where the kernel has cut that at 15 bytes, the rest from
	 * its arguments or its executable. If neither shows the rest, the name stays cut.
	 */
	const char *program;
};

/**
 * A row of `arguments`. Those of one process are adjacent, and in order.
 *
 * The rows of a process are made when one of them is first read. Without memory for that, the row
 * is unreadable. isotop_snapshot_command_argument() gives the text even then.
 */
struct isotop_argument {
	struct isotop_reading reading;
	uint64_t start_ticks;
	int32_t pid;
	uint32_t position; /**< 0 is the name that the program was called by. */
	const char *argument;
};

/** The part of the process with that index. Never NULL. */
const struct isotop_command *isotop_snapshot_command(const struct isotop_snapshot *snapshot,
						     size_t process);

/** One argument of the process with that index, or NULL past its last. */
const char *isotop_snapshot_command_argument(const struct isotop_snapshot *snapshot, size_t process,
					     size_t position);

/** The number of arguments of all processes together. */
size_t isotop_snapshot_argument_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_argument *isotop_snapshot_argument(const struct isotop_snapshot *snapshot,
						       size_t index);

ISOTOP_END_DECLS

#endif
