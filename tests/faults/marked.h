/* A process whose name, command, socket and file all carry one token, so that mix-ups show. */
#pragma once

#include "support/support.h"

/* What a snapshot says of a marked process, by kind. */
struct sightings {
	size_t commands;
	size_t sockets;
	size_t files;
};

/* Give the program's own arguments, which marking overwrites. */
void marks_init(char **arguments);

/* Mark this process, and so the children that it forks next. Closes what the last call opened. */
void mark_self(uint64_t token);

/* As the body of a child: its pid is its token. */
void mark_child(struct child *self);

/* Fails if anything that is known of a process from `first_pid` on has another's token. */
void check_marks(const struct isotop_snapshot *snapshot, int32_t first_pid, struct sightings *seen);
