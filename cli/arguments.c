#include "arguments.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "fail.h"
#include "flags.h"

#define DAY_SECONDS 86400
#define DEFAULT_PERIOD_MS 2000

/* The values of these flags as one text, to be freed; or NULL if none was given. */
static char *copy_given(const struct typed *typed, const char *name, const char *other_name)
{
	const char *one = given(typed, name);
	const char *other = other_name ? given(typed, other_name) : NULL;
	struct draft copy;

	if (!one && !other)
		return NULL;
	fprintf(draft_open(&copy), "%s%s%s", one ? one : "", other ? "," : "", other ? other : "");
	return draft_close(&copy);
}

static double number_of(const struct typed *typed, const char *name, double fallback, int least,
			int most, bool whole)
{
	const char *text = given(typed, name);
	char *end;

	if (!text)
		return fallback;

	double number = strtod(text, &end);

	if (end == text || end[strspn(end, " ")] ||
	    text[strspn(text, whole ? " 0123456789" : " 0123456789.")] || number < least ||
	    number > most)
		fail(EXIT_USAGE, "%s: '%s' is not a %snumber from %d to %d", name, text,
		     whole ? "whole " : "", least, most);
	return number;
}

/* Give the library's sentence in the command's terms: flags for keys, and where a long list is. */
static _Noreturn void refuse(const char *flag, const char *sentence)
{
	const char *list = strstr(sentence, "; the columns are") ? " (see --list-columns)" :
			   strstr(sentence, "; the options are") ? " (see --list-options)" :
								   "";
	struct draft text;

	draft_open(&text);
	for (const char *key; (key = strstr(sentence, " tables="));
	     sentence = key + strlen(" tables="))
		fprintf(text.stream, "%.*s --tables ", (int)(key - sentence), sentence);
	fail(EXIT_USAGE, "%s: %s%s%s", flag, draft_close(&text), sentence, list);
}

static void set_option(struct arguments *arguments, const struct flag *flag, char *text)
{
	const char *key = flag->key;
	const char *value = text;

	if (!key) {
		char *equals = strchr(text, '=');

		if (!equals)
			fail(EXIT_USAGE, "--set: '%s' is not of the form KEY=VALUE", text);
		*equals = '\0';
		key = text;
		value = equals + 1;
	} else if (!text[strspn(text, ", ")]) {
		/* An empty variable after --pid must not come to mean every process. */
		fail(EXIT_USAGE, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
	}

	if (arguments->recording && flag->key &&
	    (strcmp(key, "without") == 0 || strncmp(key, "scope.", strlen("scope.")) == 0)) {
		if (isotop_recording_set(arguments->recording, key, value) < 0)
			fail(EXIT_USAGE, "%s: %s", flag->name,
			     isotop_recording_error(arguments->recording));
		return;
	}
	if (arguments->recording && strncasecmp(key, "scope.", strlen("scope.")) == 0)
		fail(EXIT_USAGE, "--set %s does not go with --replay", key);

	int error = isotop_options_set(arguments->options, key, value);

	if (error && error != -ENOMEM)
		refuse(flag->name, isotop_options_error(arguments->options));
	check(error, "set an option");
}

static void set_query(struct arguments *arguments, const char *flag, const char *key,
		      const char *value)
{
	int error = isotop_query_set(arguments->query, key, value);

	if (error && error != -ENOMEM)
		refuse(flag, isotop_query_error(arguments->query));
	check(error, "make the query");
}

static void refuse_both(const struct typed *typed, const char *one, const char *other)
{
	if (given(typed, one) && given(typed, other))
		fail(EXIT_USAGE, "%s does not go with %s", one, other);
}

static void require(const struct typed *typed, const char *flag, const char *needed)
{
	if (given(typed, flag) && !given(typed, needed))
		fail(EXIT_USAGE, "%s goes only with %s DIR", flag, needed);
}

static void check_history_flags(const struct typed *typed)
{
	static const char *const of_replay[] = { "--at", "--since", "--until", "--info" };

	for (size_t i = 0; i < COUNT_OF(of_replay); i++)
		require(typed, of_replay[i], "--replay");
	require(typed, "--keep", "--record");
	refuse_both(typed, "--record", "--replay");
	refuse_both(typed, "--record", "--json");
	refuse_both(typed, "--record", "--output");
	refuse_both(typed, "--replay", "--demo");
	if (given(typed, "--replay") && given(typed, "--holding"))
		fail(EXIT_USAGE, "--holding looks a path up as it is now; with --replay, use "
				 "--tables handles --where path=PATH");
	refuse_both(typed, "--replay", "--totals-by");
	refuse_both(typed, "--replay", "--total");
	refuse_both(typed, "--at", "--since");
	refuse_both(typed, "--at", "--until");
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (flag->target == TO_QUERY && strcmp(flag->key, "tables") != 0 &&
		    given(typed, flag->name) && given(typed, "--record"))
			fail(EXIT_USAGE, "--record keeps whole tables: give %s to --replay",
			     flag->name);
	}
}

static void choose(struct arguments *arguments, const struct typed *typed)
{
	const struct flag *chosen[] = { [TO_FORMAT] = NULL, [TO_ACTION] = NULL };

	for (const struct flag *flag = flags; flag->name; flag++) {
		if (flag->target > TO_ACTION || !given(typed, flag->name))
			continue;
		if (chosen[flag->target])
			refuse_both(typed, chosen[flag->target]->name, flag->name);
		chosen[flag->target] = flag;
	}
	arguments->format = chosen[TO_FORMAT] ? chosen[TO_FORMAT]->choice : FORMAT_TEXT;
	arguments->action = chosen[TO_ACTION] ? chosen[TO_ACTION]->choice : SHOW_SNAPSHOTS;
	if (chosen[TO_ACTION]) {
		refuse_both(typed, chosen[TO_ACTION]->name, "--csv");
		refuse_both(typed, chosen[TO_ACTION]->name, "--prometheus");
		refuse_both(typed, chosen[TO_ACTION]->name, "--pids");
		refuse_both(typed, chosen[TO_ACTION]->name, "--forest");
		refuse_both(typed, chosen[TO_ACTION]->name, "--no-header");
	}
	refuse_both(typed, "--pids", "--columns");
	refuse_both(typed, "--pids", "--group-by");
	refuse_both(typed, "--no-header", "--json");
	refuse_both(typed, "--no-header", "--prometheus");
	refuse_both(typed, "--events", "--output");
	refuse_both(typed, "--events", "--group-by");
	refuse_both(typed, "--events", "--top");
	refuse_both(typed, "--events", "--user"); /* It would hide all who have exited. */
	refuse_both(typed, "--events", "--holding");
	refuse_both(typed, "--demo", "--holding");
	refuse_both(typed, "--demo", "--pid");
	refuse_both(typed, "--demo", "--tree");
}

static void read_loop_flags(struct arguments *arguments, const struct typed *typed)
{
	bool events = arguments->action == SHOW_EVENTS;

	arguments->demo = given(typed, "--demo");
	arguments->waits = given(typed, "--follow") || given(typed, "--count");
	arguments->follow = arguments->waits || events || given(typed, "--record") ||
			    given(typed, "--since") || given(typed, "--until");
	arguments->count = (uint64_t)number_of(typed, "--count", 1, 1, INT_MAX, true);
	if (arguments->follow && !given(typed, "--count"))
		arguments->count = UINT64_MAX;
	arguments->sample_ms = (int)number_of(typed, "--sample-ms", events ? 100 : 1000, 1,
					      DAY_SECONDS * 1000, true);
	arguments->timeout_ms =
		(int)(1000 * number_of(typed, "--timeout", 10, 0, DAY_SECONDS, false));
	arguments->groups = given(typed, "--group-by");
	arguments->picks_columns = given(typed, "--columns");
	arguments->forest = given(typed, "--forest");
	arguments->no_header = given(typed, "--no-header");
	arguments->sets_focus = given_setting(typed, "focus");
	arguments->picks_rows = given(typed, "--tables") || given(typed, "--top");
	arguments->output = copy_given(typed, "--output", NULL);
	arguments->pids = copy_given(typed, "--pid", "--tree");
	arguments->users = copy_given(typed, "--user", NULL);
	arguments->demand = copy_given(typed, "--demand", NULL);
	arguments->record = copy_given(typed, "--record", NULL);
	arguments->keep = copy_given(typed, "--keep", NULL);
	arguments->at = copy_given(typed, "--at", NULL);
	arguments->since = copy_given(typed, "--since", NULL);
	arguments->until = copy_given(typed, "--until", NULL);
}

static bool shows(const struct arguments *arguments, const char *column)
{
	return !arguments->picks_columns || isotop_query_picks(arguments->query, column);
}

/* The busiest first, as far as the shown columns tell. A table without them keeps its order. */
static void ask_as_people_do(struct arguments *arguments, const struct typed *typed)
{
	set_query(arguments, "--columns", "brief", "yes");
	if (given(typed, "--sort") || (arguments->forest && !given(typed, "--top")))
		return;
	if (shows(arguments, "children_cpu_percent") || shows(arguments, "total_cpu_percent"))
		isotop_query_set(arguments->query, "sort", "total_cpu_percent");
	if ((shows(arguments, "cpu_percent") || given(typed, "--top")) &&
	    isotop_query_set(arguments->query, "sort", "cpu_percent") < 0)
		return;
	if (shows(arguments, "rss_bytes"))
		isotop_query_set(arguments->query, "sort", "rss_bytes");
}

/* Nothing else is read, and as with pgrep the command does not find itself. */
static void ask_for_pids(struct arguments *arguments)
{
	const struct isotop_table *table;

	for (size_t i = 0; (table = isotop_query_table(arguments->query, i)); i++) {
		if (!isotop_table_find_column(table, "pid"))
			fail(EXIT_USAGE, "--pids: the table '%s' is not about processes",
			     table->name);
	}
	set_query(arguments, "--pids", "columns", "pid");
	set_query(arguments, "--pids", "without_self", "yes");
}

/* Cycles between two samples that lie far apart would be read by nobody. */
static void choose_pace(struct arguments *arguments, const struct typed *typed)
{
	const char *period = given(typed, "--period-ms");

	if (!arguments->follow ||
	    arguments->sample_ms <= (period ? strtol(period, NULL, 10) : DEFAULT_PERIOD_MS))
		return;
	check(isotop_options_set(arguments->options, "pace", "sample"), "set the pace");
	/* These start a cycle of their own before each sample. */
	if (arguments->groups || arguments->format == FORMAT_PROMETHEUS)
		check(isotop_options_set(arguments->options, "period_ms",
					 given(typed, "--sample-ms") ? given(typed, "--sample-ms") :
								       "1000"),
		      "set the period");
}

/* On its own it asks what lsof answers, and the rates of `processes` would take an interval. */
static bool asks_only_who_holds(const struct arguments *arguments, const struct typed *typed)
{
	static const char *const shaping[] = { "--tables", "--columns", "--group-by", "--sort",
					       "--top",	   "--where",	"--demand",   "--forest" };

	for (size_t i = 0; i < COUNT_OF(shaping); i++) {
		if (given(typed, shaping[i]))
			return false;
	}
	return given(typed, "--holding") && arguments->format == FORMAT_TEXT &&
	       arguments->action == SHOW_SNAPSHOTS;
}

/* Pick the column that each value starts with. False if none is a column, as `members` is not. */
static bool pick_leading_columns(struct isotop_query *query, const struct values *values)
{
	bool picked = false;

	for (size_t i = 0; i < values->count; i++) {
		const char *text = values->texts[i] + strspn(values->texts[i], " ,+-");
		char *column = allocated(strndup(text, strcspn(text, " ,:=!<>")));

		picked |= isotop_query_set(query, "columns", column) == 0;
		free(column);
	}
	return picked;
}

static void ask_for_criteria(struct arguments *arguments, const struct typed *typed)
{
	static const char *const kept[] = { "--tables", "--name", "--user" };
	struct isotop_query *query;

	check(isotop_query_new(arguments->schema, &query), "make the query");
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		if (given(typed, kept[i]))
			check(isotop_query_set(query, kept[i] + strlen("--"),
					       given(typed, kept[i])),
			      "make the query");
	}

	bool filters = pick_leading_columns(query, all_given(typed, "--where"));
	bool sorts = pick_leading_columns(query, all_given(typed, "--sort"));

	if (filters || sorts)
		arguments->criteria = query;
	else
		isotop_query_free(query);
}

static void apply(struct arguments *arguments, const struct typed *typed)
{
	choose_pace(arguments, typed);
	if (arguments->action == SHOW_EVENTS && !given(typed, "--tables"))
		set_query(arguments, "--events", "tables", "life_events");
	if ((given(typed, "--totals-by") || given(typed, "--total")) && !given(typed, "--tables") &&
	    !given(typed, "--group-by") && arguments->action == SHOW_SNAPSHOTS &&
	    arguments->format != FORMAT_PROMETHEUS)
		set_query(arguments, "--totals-by", "tables", "totals");
	else if (asks_only_who_holds(arguments, typed))
		set_query(arguments, "--holding", "tables", "handles");
	if (arguments->action == LIST_SOURCES) {
		check(isotop_options_set(arguments->options, "demand", "all"),
		      "demand the sources");
		set_query(arguments, "--list-sources", "tables", "source_status");
	}
	for (const struct flag *flag = flags; flag->name; flag++) {
		const struct values *values = &typed->flags[flag - flags];

		for (size_t i = 0; i < values->count; i++) {
			if (flag->target == TO_QUERY)
				set_query(arguments, flag->name, flag->key, values->texts[i]);
			else if (flag->target == TO_OPTIONS)
				set_option(arguments, flag, values->texts[i]);
		}
	}
	if (arguments->format == FORMAT_CSV && isotop_query_table(arguments->query, 1))
		fail(EXIT_USAGE, "--csv writes one table, but --tables names '%s'",
		     given(typed, "--tables"));

	if (arguments->format == FORMAT_TEXT && arguments->action == SHOW_SNAPSHOTS)
		ask_as_people_do(arguments, typed);
	if (arguments->format == FORMAT_PIDS)
		ask_for_pids(arguments);
	if (given(typed, "--where") || given(typed, "--sort"))
		ask_for_criteria(arguments, typed);

	/* Or `processes` would bring every source that adds a column to it, with its tables. */
	if (arguments->action == RECORD && given(typed, "--tables"))
		set_query(arguments, "--tables", "brief", "yes");
	if (arguments->recording)
		return;

	int error = isotop_query_configure(arguments->query, arguments->options);

	if (error == -EINVAL)
		fail(EXIT_USAGE, "--without: %s", isotop_query_error(arguments->query));
	check(error, "demand the sources");
}

void arguments_parse(struct arguments *arguments, char **words,
		     struct isotop_recording *(*open_recording)(const char *path))
{
	struct typed typed = { 0 };

	*arguments = (struct arguments){ 0 };
	check(isotop_options_new(&arguments->options), "make the options");
	typed_read(&typed, words, isotop_options_schema(arguments->options));
	choose(arguments, &typed);
	check_history_flags(&typed);
	read_loop_flags(arguments, &typed);
	if (open_recording && given(&typed, "--replay"))
		arguments->recording = open_recording(given(&typed, "--replay"));
	arguments->schema = arguments->recording ? isotop_recording_schema(arguments->recording) :
						   isotop_options_schema(arguments->options);
	check(isotop_query_new(arguments->schema, &arguments->query), "make the query");
	apply(arguments, &typed);
	typed_free(&typed);
}

void arguments_free(struct arguments *arguments)
{
	isotop_query_free(arguments->query);
	isotop_query_free(arguments->criteria);
	isotop_options_free(arguments->options);
	free(arguments->output);
	free(arguments->pids);
	free(arguments->users);
	free(arguments->demand);
	free(arguments->record);
	free(arguments->keep);
	free(arguments->at);
	free(arguments->since);
	free(arguments->until);
	isotop_recording_free(arguments->recording);
}
