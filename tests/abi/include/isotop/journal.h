/* The source `journal`: the lines that systemd's journal has gained since the sample before. */
#ifndef ISOTOP_JOURNAL_H
#define ISOTOP_JOURNAL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand, and only by a collector. Lingers for `journal.linger_ms` afterwards. */
#define ISOTOP_SOURCE_JOURNAL (UINT64_C(1) << 18)

/** One entry, which only one snapshot has. Its text is UTF-8. A field that it lacks is none. */
struct isotop_journal_line {
	struct isotop_reading reading;
	double time_unix;
	const char *message;	/**< By message_state. At most 4,096 bytes. */
	const char *identifier; /**< By identifier_state. */
	const char *unit;	/**< By unit_state. */
	uint64_t start_ticks;	/**< By start_state: known if the writer is in this snapshot. */
	int32_t pid;		/**< By pid_state. */
	int32_t priority;	/**< By priority_state. From 0, emergency, to 7, debug. */
	uint8_t truncated;	/**< 1 if the message was cut. */

	uint8_t message_state;
	uint8_t identifier_state;
	uint8_t unit_state;
	uint8_t start_state;
	uint8_t pid_state;
	uint8_t priority_state;
	uint8_t reserved[1];
};

/** A part of `system`. */
struct isotop_journal_loss {
	struct isotop_reading reading;
	uint64_t journal_dropped; /**< Lines lost since the follower started. */
};

/** The number of lines. */
size_t isotop_snapshot_journal_line_count(const struct isotop_snapshot *snapshot);

/** One line, or NULL past the last. The oldest comes first. */
const struct isotop_journal_line *
isotop_snapshot_journal_line(const struct isotop_snapshot *snapshot, size_t index);

/** What has been lost. Never NULL. */
const struct isotop_journal_loss *
isotop_snapshot_journal_loss(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
