/*
 * Tables as streams of Apache Arrow's C interface. A value that is not known is null, and text is
 * valid UTF-8, with U+FFFD for each byte that is not.
 */
#ifndef ISOTOP_ARROW_H
#define ISOTOP_ARROW_H

#include <isotop/selection.h>

ISOTOP_BEGIN_DECLS

/** Defined by Arrow, in its header abi.h. */
struct ArrowArrayStream;

/**
 * Stream one table of a snapshot, as isotop_snapshot_select() leaves it.
 *
 * @param rows   The `count` rows of that selection to stream, in their order; or NULL for all.
 * @param out    Receives the stream, which needs neither the query nor the caller's reference
 *               to the snapshot. Release it through its member `release`.
 * @return 0, -ENOENT if there is no such table, -EINVAL for a row past the last, or -ENOMEM.
 */
int isotop_snapshot_to_arrow(const struct isotop_snapshot *snapshot,
			     const struct isotop_query *query, const char *table,
			     const size_t *rows, size_t count, struct ArrowArrayStream *out);

ISOTOP_END_DECLS

#endif
