/* The fuzz targets, which libFuzzer drives and a test replays. They abort when a check fails. */
#pragma once

#include <isotop/isotop.h>

#include "util/buffer.h"

#define check(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* Two copies, each in a block of just its size, so that ASan sees a read past the end. */
struct input {
	const char *bytes;
	char *text; /* With a NUL after it. A target may write to it. */
	size_t length;
};

/* Declare the function that the linker calls in place of `name`, and the one that it replaces. */
#define WRAPPED(name) __typeof__(name) __wrap_##name, __real_##name

/* True if the library made sense of the input, as it must of every seed. */
typedef bool fuzz_target(struct input input);

fuzz_target fuzz_proc_text, fuzz_own_proc, fuzz_proc_net, fuzz_sock_diag, fuzz_task_messages,
	fuzz_task_feeds, fuzz_nvml, fuzz_journal, fuzz_geoip, fuzz_options, fuzz_query,
	fuzz_arguments, fuzz_writers, fuzz_machine;
fuzz_target fuzz_diskstats, fuzz_mountinfo, fuzz_rtnetlink, fuzz_power_supply, fuzz_engines,
	fuzz_system_files, fuzz_recording, fuzz_process_files, fuzz_swap_wait;

struct named_target {
	const char *name;
	fuzz_target *run;
};

/* Up to one with no name. */
extern const struct named_target fuzz_targets[];

bool fuzz_run(fuzz_target *target, const void *bytes, size_t length);

/* Options with the defaults. All share one schema, which takes longer to build than most runs. */
struct isotop_options *default_options(void);

/* Whether it may name an option whose check would look at one of this machine's files. */
bool may_name_a_file(const char *text);

/* Make a folder for one input's files, and remove it with them. */
void folder_make(struct buffer *path);
void folder_remove(struct buffer *path);

/* Between these two calls a sleep takes no time: the monotonic clock jumps to its end. */
void hurry_begin(void);
void hurry_end(void);

/* What a made-up NVML answers from now on, as in driver.c. With NULL there is none. */
void driver_load(const char *text);

/* Cut the next line "key=value" out of a text. Returns its key, or NULL at the end. */
const char *next_setting(char **text, const char **value);

/* Write a snapshot in every format, and check that each is valid. */
void check_writers(const struct isotop_snapshot *snapshot, const struct isotop_query *query);
