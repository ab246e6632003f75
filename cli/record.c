#include "fail.h"
#include "history.h"
#include "sink.h"

static void check_recorder(const struct isotop_recorder *recorder, int error)
{
	if (error)
		fail(EXIT_FAILURE, "%s", isotop_recorder_error(recorder));
}

struct isotop_recorder *record_begin(const struct arguments *arguments)
{
	struct isotop_recorder *recorder;

	check(isotop_recorder_new(&recorder), "make the recorder");
	if (arguments->keep && isotop_recorder_set(recorder, "keep", arguments->keep) < 0)
		fail(EXIT_USAGE, "--keep: %s", isotop_recorder_error(recorder));
	check_recorder(recorder, isotop_recorder_open(recorder, arguments->record));
	return recorder;
}

/* From the first snapshot on, a signal ends the program only when all is synced. */
void record_add(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot)
{
	sink_hold_signals();
	check_recorder(recorder, isotop_recorder_add(recorder, snapshot));
}

void record_end(struct isotop_recorder *recorder)
{
	check_recorder(recorder, isotop_recorder_close(recorder));
	isotop_recorder_free(recorder);
	sink_release_signals();
}
