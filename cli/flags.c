#include "flags.h"

#include <string.h>

#include "arguments.h"
#include "fail.h"

#define HELP_WIDTH 80

/* Flags are applied in this order, which the query's keys need. */
const struct flag flags[] = {
	{ "--tables", "A,B", "Show these tables, and read only what they need", TO_QUERY,
	  "tables" },
	{ "--group-by", "COLUMN", "Totals by name, user, cgroup, unit, container, ...", TO_QUERY,
	  "group_by" },
	{ "--columns", "A,B", "Show these columns, also by the words of ps", TO_QUERY, "columns",
	  .letter = 'o' },
	{ "--sort", "A,B", "Sort by these columns; add :asc or :desc to turn one", TO_QUERY,
	  "sort" },
	{ "--top", "N", "Show only the first N rows", TO_QUERY, "top" },
	{ "--forest", NULL, "Draw the processes as a tree", TO_QUERY, "forest" },
	{ "--where", "CONDITION", "Only rows like local_port=80 or 'rss>1G'", TO_QUERY, "where" },
	{ "--name", "A,B", "Only processes with these names; * is anything", TO_QUERY, "name" },
	{ "--user", "A,B", "Only processes of these users", TO_QUERY, "user", .letter = 'u' },
	{ "--holding", "PATH", "Only processes that hold this file or mount", TO_QUERY, "holding" },
	{ "--totals-by", "COLUMN", "Counters that never fall, by unit, user, name, ...", TO_OPTIONS,
	  "totals.by" },
	{ "--total", "NAME:CONDITION", "The same for a named group: web:unit=nginx.service",
	  TO_OPTIONS, "totals.group" },
	{ "--pid", "N,N", "Sample only these processes", TO_OPTIONS, "scope.pids", .letter = 'p' },
	{ "--tree", "N,N", "Sample only these and their descendants", TO_OPTIONS, "scope.tree" },
	{ "--no-header", NULL, "Print only the rows", TO_LOOP },
	{ "--pids", NULL, "Print only pids; fail if there are none", TO_FORMAT, NULL, FORMAT_PIDS },
	{ "--json", NULL, "Write JSON, one line for each snapshot or event", TO_FORMAT, NULL,
	  FORMAT_JSON },
	{ "--csv", NULL, "Write one table as CSV", TO_FORMAT, NULL, FORMAT_CSV },
	{ "--prometheus", NULL, "Write Prometheus's text format", TO_FORMAT, NULL,
	  FORMAT_PROMETHEUS },
	{ "--output", "FILE", "Replace FILE atomically with each snapshot", TO_LOOP },
	{ "--follow", NULL, "Go on sampling; on a terminal, redraw in place", TO_LOOP },
	{ "--count", "N", "Stop after N snapshots or events", TO_LOOP },
	{ "--events", NULL, "Print forks, execs and exits as they come", TO_ACTION, NULL,
	  SHOW_EVENTS },
	{ "--demo", NULL, "Show a made-up machine", TO_LOOP },
	{ "--record", "DIR", "Sample into a recording until stopped", TO_ACTION, NULL, RECORD },
	{ "--keep", "LIMIT", "Delete what is recorded beyond 7d, 2G or the like", TO_LOOP },
	{ "--replay", "DIR", "Show a recording's last snapshot; with --follow, all", TO_LOOP },
	{ "--at", "TIME", "Replay the moment 14:05, '2026-03-01 14:05' or -5m", TO_LOOP },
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
	{ "--frame-path", "WAY", "auto, procfs, cpuclock or bpf", TO_OPTIONS, "frame_path" },
	{ "--set", "KEY=VALUE", "Set any option of the library", TO_OPTIONS },
	{ "--list-sources", NULL, "Try each source on this machine", TO_ACTION, NULL,
	  LIST_SOURCES },
	{ "--list-columns", NULL, "List the tables and their columns", TO_ACTION, NULL,
	  LIST_COLUMNS },
	{ "--list-options", NULL, "List the keys of --set", TO_ACTION, NULL, LIST_OPTIONS },
	{ "--schema", NULL, "Write a JSON Schema of the output of --json", TO_ACTION, NULL,
	  SHOW_SCHEMA },
	{ "--version", NULL, "Print the version", TO_ACTION, NULL, SHOW_VERSION },
	{ "--help", NULL, "Print this help", TO_ACTION, NULL, SHOW_HELP, 'h' },
	{ 0 },
};

_Static_assert(COUNT_OF(flags) <= MOST_FLAGS, "struct typed has no room for every flag");

static const char *const examples[][2] = {
	{ "--top 10", "the busiest processes" },
	{ "--forest -u root", "root's, as a tree" },
	{ "--name 'python*' -o pid,%mem,etime,cmd", "chosen columns" },
	{ "--tables sockets --where local_port=80", "who has this port" },
	{ "--holding /mnt --pids", "who holds this mount" },
	{ "--group-by unit --follow", "each service, live" },
};

char *flags_help(const struct isotop_schema *schema)
{
	const struct isotop_table *table;
	struct draft help;
	FILE *out = draft_open(&help);

	fputs("usage: isotop-dump [FLAG]...\n"
	      "Show this machine's processes, or any other table that libisotop samples.\n\n",
	      out);
	for (const struct flag *flag = flags; flag->name; flag++) {
		int used = flag->letter ? fprintf(out, "  -%c, %s", flag->letter, flag->name) :
					  fprintf(out, "  %s", flag->name);

		fprintf(out, " %-*s %s\n", 23 - used, flag->value ? flag->value : "", flag->help);
	}
	fputs("\nExamples:\n", out);
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		fprintf(out, "  isotop-dump %-38s # %s\n", examples[i][0], examples[i][1]);
	fputs("\nTables (--list-columns has their columns):", out);
	for (size_t i = 0, used = HELP_WIDTH; (table = isotop_schema_table(schema, i)); i++) {
		if (used + 1 + strlen(table->name) > HELP_WIDTH) {
			fputs("\n ", out);
			used = 1;
		}
		used += (size_t)fprintf(out, " %s", table->name);
	}
	fputc('\n', out);
	return draft_close(&help);
}

static bool is_list(const struct flag *flag)
{
	return flag->value && strchr(flag->value, ',');
}

/* By a name of up to `length` bytes; NULL if there is none. */
static const struct flag *find_named(const char *name, size_t length)
{
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (strncmp(flag->name, name, length) == 0 && !flag->name[length])
			return flag;
	}
	return NULL;
}

static const struct flag *find_flag(const char *name)
{
	return find_named(name, strlen(name));
}

static _Noreturn void refuse_flag(const char *word)
{
	char *name = allocated(strndup(word, strcspn(word, "=")));
	const char *names[COUNT_OF(flags)] = { 0 };

	for (size_t i = 0; flags[i].name; i++)
		names[i] = flags[i].name + strlen("--");

	const char *nearest = isotop_nearest_name(name + strspn(name, "-"), names);

	if (nearest)
		fail(EXIT_USAGE, "unknown flag '%s' (did you mean '--%s'?)", name, nearest);
	fail(EXIT_USAGE, "unknown flag '%s'; --help lists the flags", name);
}

static _Noreturn void refuse_bare_word(const char *word, const struct isotop_schema *schema)
{
	const char *hint = "for the processes of that name, use --name";

	for (const struct flag *flag = flags; flag->name; flag++) {
		if (strcmp(flag->name + strlen("--"), word) == 0)
			refuse_flag(word);
	}
	if (isotop_schema_find_table(schema, word))
		hint = "for that table, use --tables";
	else if (*word && !word[strspn(word, "0123456789,")])
		hint = "for that process, use --pid";
	else if (strchr(word, '='))
		hint = "for the rows that meet that condition, use --where";
	else if (*word == '/')
		hint = "for the processes that hold that file, use --holding";
	fail(EXIT_USAGE, "'%s' is not a flag; %s %s", word, hint, word);
}

/* The flag in "--pid", "--pid=1", "-p" or "-p1". `*value` is the rest of the word, or NULL. */
static const struct flag *read_flag(const char *word, const struct isotop_schema *schema,
				    const char **value)
{
	size_t length = strcspn(word, "=");
	const struct flag *flag = find_named(word, length);

	*value = word[length] ? word + length + 1 : NULL;
	if (flag)
		return flag;
	if (*word != '-')
		refuse_bare_word(word, schema);
	for (flag = flags; word[1] && flag->name; flag++) {
		if (flag->letter == word[1] && (flag->value || !word[2])) {
			*value = word[2] ? word + 2 : NULL;
			return flag;
		}
	}
	refuse_flag(word);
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
	for (const struct flag *flag = flags; flag->name; flag++) {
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

/* ps takes "pid=" for a column with no heading, and prints no header if no column has one. */
static void drop_empty_headings(struct typed *typed)
{
	const struct values *values = all_given(typed, "--columns");
	size_t headings = 0;
	size_t empty = 0;

	for (char *next = values->count ? values->texts[0] : NULL;
	     next && *(next += strspn(next, ", ")); next += strcspn(next, ", ")) {
		char *equals = next + strcspn(next, ", =");

		if (*equals != '=') {
			headings++;
		} else if (strchr(", ", equals[1])) {
			*equals = ' ';
			empty++;
		} else {
			fail(EXIT_USAGE,
			     "--columns: '%.*s' renames a heading, which cannot be done",
			     (int)strcspn(next, ", "), next);
		}
	}
	if (empty && !headings)
		add_value(typed, find_flag("--no-header"), "yes");
}

void typed_read(struct typed *typed, char **words, const struct isotop_schema *schema)
{
	while (*words) {
		const char *value;
		const struct flag *flag = read_flag(*words++, schema, &value);

		if (value && !flag->value)
			fail(EXIT_USAGE, "%s takes no value, but was given '%s'", flag->name,
			     value);
		if (!value && flag->value && (!*words || strncmp(*words, "--", 2) == 0))
			fail(EXIT_USAGE, "%s needs a value: %s %s", flag->name, flag->name,
			     flag->value);
		if (!value)
			value = flag->value ? *words++ : "yes";
		add_value(typed, flag, value);
		/* The shell splits `--demand threads, oom` at the blank. */
		while (is_list(flag) && *words && **words != '-')
			add_value(typed, flag, *words++);
		if (flag->value &&
		    (strcmp(flag->value, "TIME") == 0 || strcmp(flag->value, "LIMIT") == 0))
			words = join_words(typed, flag, words);
	}
	join_settings(typed);
	drop_empty_headings(typed);
}

void typed_free(struct typed *typed)
{
	for (struct values *values = typed->flags; values < typed->flags + MOST_FLAGS; values++) {
		while (values->count)
			free(values->texts[--values->count]);
		free(values->texts);
	}
}

bool given_setting(const struct typed *typed, const char *key)
{
	const struct values *settings = all_given(typed, "--set");

	for (size_t i = 0; i < settings->count; i++) {
		if (has_key(settings->texts[i], key))
			return true;
	}
	return false;
}

const struct values *all_given(const struct typed *typed, const char *name)
{
	return &typed->flags[find_flag(name) - flags];
}

const char *given(const struct typed *typed, const char *name)
{
	const struct values *values = all_given(typed, name);

	return values->count ? values->texts[values->count - 1] : NULL;
}
