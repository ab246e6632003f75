#include "record/keep.h"

#include <math.h>

#include "os/file.h"
#include "record/folder.h"
#include "record/segment.h"
#include "record/times.h"
#include "util/names.h"
#include "util/text.h"

/* A small "m" alone is for minutes. */
static bool parse_size(const char *text, const char *end, double *bytes)
{
	static const char *const prefixes[] = { "", "k", "m", "g", "t" };

	if (!text_decimal(&text, bytes))
		return false;
	text += strspn(text, " ");

	size_t length = (size_t)(end - text);

	for (size_t i = 0; i < COUNT_OF(prefixes); i++, *bytes *= 1024) {
		const char *const endings[] = { "b", i ? "ib" : "bytes", i ? "" : "b" };
		size_t skipped = strlen(prefixes[i]);

		if (length < skipped || (length == 1 && *text == 'm') ||
		    !name_spells(text, skipped, "", prefixes[i]))
			continue;
		for (size_t j = 0; j < COUNT_OF(endings); j++) {
			if (name_spells(text + skipped, length - skipped, "", endings[j]))
				return true;
		}
	}
	return false;
}

bool keep_parse(const char *text, struct keep *out)
{
	struct keep keep = { INFINITY, INFINITY };

	do {
		const char *next = text + strcspn(text, ",");
		const char *end = next;
		double amount;

		while (end > text && strchr(" \t\r\n", end[-1]))
			end--;

		bool is_size = parse_size(text, end, &amount);
		double *limit = is_size ? &keep.bytes : &keep.seconds;

		if (!is_size && (!take_duration(&text, &amount) || text != end))
			return false;
		if (amount <= 0 || isfinite(*limit))
			return false;
		*limit = amount;
		text = next;
	} while (*text++);
	*out = keep;
	return true;
}

/* A recorder that was killed can leave a segment that is empty, or cut anywhere. */
static bool is_ours(const struct summary *summary)
{
	return !summary->problem || summary->problem == -EINPROGRESS ||
	       summary->problem == -EBADMSG;
}

int keep_prune(const struct keep *keep, int folder, uint64_t current, double now_unix)
{
	double bytes = isfinite(keep->bytes) ? keep->bytes / KEEP_SHARE : 0;
	uint64_t number = 0;

	if (!isfinite(keep->bytes) && !isfinite(keep->seconds))
		return 0;
	while (isfinite(keep->bytes) && folder_after(folder, number, &number) == 0) {
		struct summary summary = summary_of(folder, number);

		bytes += is_ours(&summary) ? (double)summary.bytes : 0;
	}
	for (number = 0; folder_after(folder, number, &number) == 0 && number < current;) {
		struct summary summary = summary_of(folder, number);

		if (!is_ours(&summary) ||
		    (bytes <= keep->bytes && now_unix - summary.last_unix <= keep->seconds))
			continue;
		if (unlinkat(folder, segment_name(number).text, 0) < 0 && errno != ENOENT)
			return last_error();
		bytes -= (double)summary.bytes;
	}
	return 0;
}
