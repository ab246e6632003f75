#include "arguments.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "fail.h"

#define DAY_SECONDS 86400
#define DEFAULT_PERIOD_MS 2000

enum target { TO_FORMAT, TO_ACTION, TO_QUERY, TO_OPTIONS, TO_LOOP };

struct flag {
	const char *name;
	const char *value; /* What it takes, or NULL. A list has a comma here. */
	const char *help;
	enum target target;
	const char *key; /* In the query or the options. */
	int choice;	 /* The format or the action. */
};

/* Flags are applied in this order, which the query's keys need. */
static const struct flag flags[] = {
	{ "--tables", "A,B", "Show these tables, and read only what they need", TO_QUERY,
	  "tables" },
	{ "--group-by", "COLUMN", "Totals by name, user, cgroup, unit, container, ...", TO_QUERY,
	  "group_by" },
	{ "--columns", "A,B", "Show these columns", TO_QUERY, "columns" },
	{ "--sort", "A,B", "Sort by these columns; add :asc or :desc to turn one", TO_QUERY,
	  "sort" },
	{ "--top", "N", "Show only the first N rows", TO_QUERY, "top" },
	{ "--where", "CONDITION", "Only rows like local_port=80 or 'rss>1G'", TO_QUERY, "where" },
	{ "--name", "A,B", "Only processes with these names; * is anything", TO_QUERY, "name" },
	{ "--user", "A,B", "Only processes of these users", TO_QUERY, "user" },
	{ "--holding", "PATH", "Only processes that hold this file or mount", TO_QUERY, "holding" },
	{ "--totals-by", "COLUMN", "Counters that never fall, by unit, user, name, ...", TO_OPTIONS,
	  "totals.by" },
	{ "--total", "NAME:CONDITION", "The same for a named group: web:unit=nginx.service",
	  TO_OPTIONS, "totals.group" },
	{ "--pid", "N,N", "Sample only these processes", TO_OPTIONS, "scope.pids" },
	{ "--tree", "N,N", "Sample only these and their descendants", TO_OPTIONS, "scope.tree" },
	{ "--json", NULL, "Write JSON, one line for each snapshot or event", TO_FORMAT, NULL,
	  FORMAT_JSON },
	{ "--csv", NULL, "Write one table as CSV", TO_FORMAT, NULL, FORMAT_CSV },
	{ "--prometheus", NULL, "Write Prometheus's text format", TO_FORMAT, NULL,
	  FORMAT_PROMETHEUS },
	{ "--output", "FILE", "Replace FILE atomically with each snapshot", TO_LOOP },
	{ "--follow", NULL, "Go on sampling", TO_LOOP },
	{ "--count", "N", "Stop after N snapshots or events", TO_LOOP },
	{ "--events", NULL, "Print forks, execs and exits as they come", TO_ACTION, NULL,
	  SHOW_EVENTS },
	{ "--demo", NULL, "Show a made-up machine", TO_LOOP },
	{ "--record", "DIR", "Sample into a recording until stopped", TO_ACTION, NULL, RECORD },
	{ "--keep", "LIMIT", "Delete what is recorded beyond 7d, 2G or the like", TO_LOOP },
	{ "--replay", "DIR", "Show a recording's last snapshot, or with --follow all", TO_LOOP },
	{ "--at", "TIME", "Replay the snapshot of 14:05, '2026-03-01 14:05' or -5m", TO_LOOP },
	{ "--since", "TIME", "Replay each snapshot from this time", TO_LOOP },
	{ "--until", "TIME", "Replay each snapshot up to this time", TO_LOOP },
	{ "--info", NULL, "Show a recording's span, tables, gaps and size", TO_ACTION, NULL,
	  SHOW_RECORDING },
	{ "--demand", "A,B", "Also read these sources, or all", TO_OPTIONS, "demand" },
	{ "--without", "A,B", "Do not read these sources, or all", TO_OPTIONS, "without" },
	{ "--sample-ms", "N", "The time between samples (1000; for events 100)", TO_LOOP },
	{ "--period-ms", "N", "The pause between background cycles (2000)", TO_OPTIONS,
	  "period_ms" },
	{ "--timeout", "SECONDS", "How long to wait for a complete snapshot (10)", TO_LOOP },
	{ "--proc-root", "DIR", "Where procfs is mounted", TO_OPTIONS, "proc_root" },
	{ "--sys-root", "DIR", "Where sysfs is mounted", TO_OPTIONS, "sys_root" },
	{ "--geoip", "FILE", "The database for the source locations", TO_OPTIONS,
	  "locations.database" },
	{ "--frame-path", "PATH", "auto, procfs, cpuclock or bpf", TO_OPTIONS, "frame_path" },
	{ "--set", "KEY=VALUE", "Set any option of the library", TO_OPTIONS },
	{ "--list-sources", NULL, "Try each source on this machine", TO_ACTION, NULL,
	  LIST_SOURCES },
	{ "--list-columns", NULL, "List the tables and their columns", TO_ACTION, NULL,
	  LIST_COLUMNS },
	{ "--list-options", NULL, "List the keys of --set", TO_ACTION, NULL, LIST_OPTIONS },
	{ "--schema", NULL, "Write a JSON Schema of the output of --json", TO_ACTION, NULL,
	  SHOW_SCHEMA },
	{ "--version", NULL, "Print the version", TO_ACTION, NULL, SHOW_VERSION },
	{ "--help", NULL, "Print this help", TO_ACTION, NULL, SHOW_HELP },
};

/* What was typed: each flag with its values in turn. A list is one value, however it was given. */
struct typed {
	struct values {
		char **texts;
		size_t count;
	} flags[COUNT_OF(flags)];
};

char *arguments_help(void)
{
	struct draft help;
	FILE *out = draft_open(&help);

	fputs("usage: isotop-dump [FLAG]...\n"
	      "Show this machine's processes, or any other table that libisotop samples.\n\n",
	      out);
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
		fprintf(out, "  %s %-*s %s\n", flag->name, 18 - (int)strlen(flag->name),
			flag->value ? flag->value : "", flag->help);
	return draft_close(&help);
}

static bool is_list(const struct flag *flag)
{
	return flag->value && strchr(flag->value, ',');
}

static const struct flag *find_flag(const char *word)
{
	char *name = allocated(strndup(word, strcspn(word, "=")));
	const char *names[COUNT_OF(flags) + 1] = { 0 };
	struct draft all;

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		names[i] = flags[i].name + strlen("--");
		if (strcmp(strcmp(name, "-h") == 0 ? "--help" : name, flags[i].name) == 0) {
			free(name);
			return &flags[i];
		}
	}

	const char *nearest = isotop_nearest_name(name + strspn(name, "-"), names);

	if (nearest)
		fprintf(draft_open(&all), " (did you mean '--%s'?)", nearest);
	else
		draft_open(&all);
	for (size_t i = 0; names[i]; i++)
		fprintf(all.stream, "%s --%s", i ? "," : "; the flags are", names[i]);
	fail(EXIT_USAGE, "unknown flag '%s'%s", name, draft_close(&all));
}

static void add_value(struct typed *typed, const struct flag *flag, const char *text)
{
	struct values *values = &typed->flags[flag - flags];
	struct draft value;

	draft_open(&value);
	if (values->count && is_list(flag)) {
		fprintf(value.stream, "%s,", values->texts[--values->count]);
		free(values->texts[0]);
	}
	fputs(text, value.stream);
	values->texts = allocated(reallocarray(values->texts, values->count + 1, sizeof(char *)));
	values->texts[values->count++] = draft_close(&value);
}

/* Whether KEY=VALUE has this key, which the library takes in any case and with '-' for '_'. */
static bool has_key(const char *setting, const char *key)
{
	for (; *key; key++, setting++) {
		int letter = *setting >= 'A' && *setting <= 'Z' ? *setting - 'A' + 'a' : *setting;

		if ((letter == '-' ? '_' : letter) != *key)
			return false;
	}
	return *setting == '=';
}

/* The flag for the option that a value of --set names, or NULL. */
static const struct flag *flag_for_setting(const char *setting)
{
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		if (flag->target == TO_OPTIONS && flag->key && has_key(setting, flag->key))
			return flag;
	}
	return NULL;
}

/* The library keeps an option's last value, so --set would cancel the flag for the same option. */
static void join_settings(struct typed *typed)
{
	struct values *settings = &typed->flags[find_flag("--set") - flags];
	size_t kept = 0;

	for (size_t i = 0; i < settings->count; i++) {
		char *setting = settings->texts[i];
		const struct flag *flag = flag_for_setting(setting);

		if (flag && is_list(flag)) {
			const char *value = strchr(setting, '=') + 1;

			/* No sources is the default. No pids would widen the scope to all. */
			if (*value || strncmp(flag->key, "scope.", strlen("scope.")) == 0)
				add_value(typed, flag, value);
			free(setting);
		} else if (flag && typed->flags[flag - flags].count) {
			fail(EXIT_USAGE, "%s does not go with --set %s, which is the same option",
			     flag->name, setting);
		} else {
			settings->texts[kept++] = setting;
		}
	}
	settings->count = kept;
}

/* The shell splits `--at 2026-03-01 14:05` and `--keep 7 days` at the blank. */
static char **join_words(struct typed *typed, const struct flag *flag, char **words)
{
	struct values *values = &typed->flags[flag - flags];
	char **last = &values->texts[values->count - 1];
	struct draft joined;

	fputs(*last, draft_open(&joined));
	while (*words && **words != '-')
		fprintf(joined.stream, " %s", *words++);
	free(*last);
	*last = draft_close(&joined);
	return words;
}

static void read_words(struct typed *typed, char **words)
{
	while (*words) {
		const struct flag *flag = find_flag(*words);
		const char *equals = strchr(*words++, '=');

		if (equals && !flag->value)
			fail(EXIT_USAGE, "%s takes no value, but was given '%s'", flag->name,
			     equals + 1);
		if (!equals && flag->value && (!*words || strncmp(*words, "--", 2) == 0))
			fail(EXIT_USAGE, "%s needs a value: %s %s", flag->name, flag->name,
			     flag->value);
		if (equals || !flag->value)
			add_value(typed, flag, equals ? equals + 1 : "");
		else
			add_value(typed, flag, *words++);
		/* The shell splits `--demand threads, oom` at the blank. */
		while (is_list(flag) && *words && **words != '-')
			add_value(typed, flag, *words++);
		if (flag->value &&
		    (strcmp(flag->value, "TIME") == 0 || strcmp(flag->value, "LIMIT") == 0))
			words = join_words(typed, flag, words);
	}
}

/* The last value of a flag, or NULL if it was not given. */
static const char *given(const struct typed *typed, const char *name)
{
	const struct values *values = &typed->flags[find_flag(name) - flags];

	return values->count ? values->texts[values->count - 1] : NULL;
}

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
		fail(EXIT_USAGE, "%s: %s", flag->name, isotop_options_error(arguments->options));
	check(error, "set an option");
}

static void set_query(struct arguments *arguments, const char *flag, const char *key,
		      const char *value)
{
	int error = isotop_query_set(arguments->query, key, value);

	if (error && error != -ENOMEM)
		fail(EXIT_USAGE, "%s: %s", flag, isotop_query_error(arguments->query));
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
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		if (flag->target == TO_QUERY && strcmp(flag->key, "tables") != 0 &&
		    given(typed, flag->name) && given(typed, "--record"))
			fail(EXIT_USAGE, "--record keeps whole tables: give %s to --replay",
			     flag->name);
	}
}

static void choose(struct arguments *arguments, const struct typed *typed)
{
	const struct flag *chosen[] = { [TO_FORMAT] = NULL, [TO_ACTION] = NULL };

	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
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
	}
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
	return !arguments->picks_columns || isotop_query_shows(arguments->query, column);
}

/* The busiest first, as far as what is shown can tell. A table with no such columns keeps its
 * order. */
static void ask_as_people_do(struct arguments *arguments, const struct typed *typed)
{
	set_query(arguments, "--columns", "brief", "yes");
	if (given(typed, "--sort"))
		return;
	if (shows(arguments, "children_cpu_percent") || shows(arguments, "total_cpu_percent"))
		isotop_query_set(arguments->query, "sort", "total_cpu_percent");
	if ((shows(arguments, "cpu_percent") || given(typed, "--top")) &&
	    isotop_query_set(arguments->query, "sort", "cpu_percent") < 0)
		return;
	if (shows(arguments, "rss_bytes"))
		isotop_query_set(arguments->query, "sort", "rss_bytes");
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
					       "--top",	   "--where",	"--demand" };

	for (size_t i = 0; i < COUNT_OF(shaping); i++) {
		if (given(typed, shaping[i]))
			return false;
	}
	return given(typed, "--holding") && arguments->format == FORMAT_TEXT &&
	       arguments->action == SHOW_SNAPSHOTS;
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
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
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
	read_words(&typed, words);
	join_settings(&typed);
	choose(arguments, &typed);
	check_history_flags(&typed);
	read_loop_flags(arguments, &typed);
	if (open_recording && given(&typed, "--replay"))
		arguments->recording = open_recording(given(&typed, "--replay"));
	arguments->schema = arguments->recording ? isotop_recording_schema(arguments->recording) :
						   isotop_options_schema(arguments->options);
	check(isotop_query_new(arguments->schema, &arguments->query), "make the query");
	apply(arguments, &typed);
	for (struct values *values = typed.flags; values < typed.flags + COUNT_OF(flags);
	     values++) {
		while (values->count)
			free(values->texts[--values->count]);
		free(values->texts);
	}
}

void arguments_free(struct arguments *arguments)
{
	isotop_query_free(arguments->query);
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
