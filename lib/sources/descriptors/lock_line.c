#include "sources/descriptors/lock_line.h"

#include <sys/sysmacros.h>

#include "util/text.h"

struct term {
	const char *kernel;
	const char *ours;
};

/* ACCESS is a POSIX lock that is only being tested for. */
static const struct term kinds[] = {
	{ "POSIX", "posix" },
	{ "ACCESS", "posix" },
	{ "FLOCK", "flock" },
	{ "OFDLCK", "ofd" },
	{ "LEASE", "lease" },
	{ "DELEG", "delegation" },
	{ 0 },
};

static const struct term modes[] = {
	{ "READ", "read" }, { "WRITE", "write" }, { "UNLCK", "unlock" }, { 0 }
};

static bool parse_term(const char **cursor, const struct term *terms, const char **ours)
{
	while (terms->kernel && !text_skip(cursor, terms->kernel))
		terms++;
	*ours = terms->ours;
	return terms->ours != NULL;
}

static bool parse_file(const char **cursor, struct isotop_lock *lock)
{
	uint64_t major = 0;
	uint64_t minor = 0;

	if (!text_skip(cursor, "<none>") &&
	    !(text_hex(cursor, &major) && text_skip(cursor, ":") && text_hex(cursor, &minor)))
		return false;
	lock->device = (uint32_t)makedev((unsigned)major, (unsigned)minor);
	return text_skip(cursor, ":") && text_unsigned(cursor, &lock->inode);
}

bool lock_line_parse(const char *line, struct isotop_lock *lock)
{
	uint64_t number;
	int64_t pid;

	if (!text_unsigned(&line, &number) || !text_skip(&line, ":"))
		return false;
	lock->waiting = text_skip(&line, "->");
	if (!parse_term(&line, kinds, &lock->kind) || !text_word(&line, NULL) ||
	    !parse_term(&line, modes, &lock->mode) || !text_signed(&line, &pid) ||
	    !parse_file(&line, lock) || !text_unsigned(&line, &lock->range_start))
		return false;

	/* An OFD lock has -1, a taker that we cannot see 0, and one on another machine less. */
	bool named = pid > 0 && pid <= INT32_MAX;

	lock->taker_pid = named ? (int32_t)pid : INT32_MIN;
	lock->taker_state = named ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	lock->range_end = UINT64_MAX;
	lock->range_end_state =
		text_unsigned(&line, &lock->range_end) ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	return lock->range_end_state == ISOTOP_STATE_KNOWN || text_skip(&line, "EOF");
}
