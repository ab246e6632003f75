/* Loading the embedded BPF programs. */
#pragma once

#include "util/buffer.h"

enum program { PROGRAM_FILES, PROGRAM_STAMPS, PROGRAM_TASKS };

/*
 * Returns the descriptor of the loaded program, or a negative errno after adding the cause to
 * `reason`. `constants` are the program's read-only data, if it has any.
 */
int program_load(enum program program, const void *constants, size_t size, struct buffer *reason);
