/* Where the text goes: stdout, or a file that is replaced whole. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From now on SIGINT, SIGTERM and SIGHUP end the program at once, or after a write in progress. */
void sink_watch_signals(void);

/* From now on a change of the terminal's size ends sink_wait() early. */
void sink_watch_resizes(void);

/* Whether that ended the last sink_wait(). */
bool sink_was_resized(void);

/* Between these two calls such a signal only ends sink_wait(). A second one ends the program. */
void sink_hold_signals(void);
void sink_release_signals(void);

/* `path` is NULL for stdout. False if its reader has gone; any other error ends the program. */
bool sink_write(const char *path, const char *text);

/* Sleep until a time of isotop_now_ns(). False if stdout's reader goes, or a signal is held. */
bool sink_wait(const char *path, int64_t until_ns);

/* The terminal's size; 0 for no limit. */
struct screen {
	unsigned columns;
	unsigned rows;
};

struct screen sink_screen(const char *path);
