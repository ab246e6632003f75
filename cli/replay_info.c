/* --info: what a recording holds. */
#include <inttypes.h>

#include "fail.h"
#include "history.h"
#include "human.h"

static void print_span(FILE *out, double from_unix, double to_unix)
{
	static const struct isotop_column duration = { .unit = "seconds",
						       .type = ISOTOP_TYPE_DOUBLE };
	double seconds = to_unix - from_unix;

	print_moment(out, from_unix);
	fputs(" to ", out);
	print_moment(out, to_unix);
	fputs(seconds < 0 ? " (back " : " (", out);
	print_value(out, &duration,
		    (union isotop_value){ .real = seconds < 0 ? -seconds : seconds });
	fputs(")", out);
}

static void print_text(FILE *out, const struct isotop_recording *recording,
		       const struct isotop_recording_info *info)
{
	static const struct isotop_column size = { .unit = "bytes", .type = ISOTOP_TYPE_UINT64 };
	const struct isotop_gap *gap;

	if (info->snapshots) {
		fputs("host       ", out);
		print_inert(out, info->host);
		fputs("\nspan       ", out);
		print_span(out, info->first_unix, info->last_unix);
		fputs("\ntables    ", out);
		for (size_t i = 0; info->tables[i]; i++) {
			fputs(i ? ", " : " ", out);
			print_inert(out, info->tables[i]);
		}
		fputc('\n', out);
	}
	fprintf(out, "snapshots  %" PRIu64 "\nsize       ", info->snapshots);
	print_value(out, &size, (union isotop_value){ .natural = info->bytes });
	fprintf(out, " in %" PRIu64 " segment%s\ngaps       %" PRIu64 "\n", info->segments,
		info->segments == 1 ? "" : "s", info->gaps);
	for (size_t i = 0; (gap = isotop_recording_gap(recording, i)); i++) {
		fputs("           ", out);
		print_span(out, gap->from_unix, gap->to_unix);
		fprintf(out, ": %s\n", gap->cause);
	}
}

/* The names of hosts and tables are ASCII, unless a file has been tampered with. */
static void print_json_name(FILE *out, const char *name)
{
	fputc('"', out);
	for (; *name; name++) {
		if (*name < ' ' || *name > '~' || *name == '"' || *name == '\\')
			fprintf(out, "\\u%04x", (unsigned char)*name);
		else
			fputc(*name, out);
	}
	fputc('"', out);
}

static void print_json(FILE *out, const struct isotop_recording *recording,
		       const struct isotop_recording_info *info)
{
	const struct isotop_gap *gap;

	fputs("{\"host\":", out);
	print_json_name(out, info->host);
	if (info->snapshots)
		fprintf(out, ",\"first_unix\":%.17g,\"last_unix\":%.17g", info->first_unix,
			info->last_unix);
	else
		fputs(",\"first_unix\":null,\"last_unix\":null", out);
	fprintf(out,
		",\"snapshots\":%" PRIu64 ",\"segments\":%" PRIu64 ",\"bytes\":%" PRIu64
		",\"tables\":[",
		info->snapshots, info->segments, info->bytes);
	for (size_t i = 0; info->tables[i]; i++) {
		fputs(i ? "," : "", out);
		print_json_name(out, info->tables[i]);
	}
	fprintf(out, "],\"gap_count\":%" PRIu64 ",\"gaps\":[", info->gaps);
	for (size_t i = 0; (gap = isotop_recording_gap(recording, i)); i++)
		fprintf(out,
			"%s{\"from_unix\":%.17g,\"to_unix\":%.17g,\"cause\":\"%s\",\"segment\":\"%s\"}",
			i ? "," : "", gap->from_unix, gap->to_unix, gap->cause, gap->segment);
	fputs("]}\n", out);
}

char *view_recording(const struct arguments *arguments)
{
	const struct isotop_recording_info *info;
	struct draft text;

	if (isotop_recording_inspect(arguments->recording, &info) < 0)
		fail(EXIT_FAILURE, "%s", isotop_recording_error(arguments->recording));
	if (arguments->format == FORMAT_JSON)
		print_json(draft_open(&text), arguments->recording, info);
	else
		print_text(draft_open(&text), arguments->recording, info);
	return draft_close(&text);
}
