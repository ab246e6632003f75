/*
 * A live monitor. Each view declares its sources, so changing the view changes the demand, and
 * what is not on the screen costs nothing. Keys: 1 to 4 or Tab for a view, q to quit.
 */
#include "example.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define FRAME_MS 500
#define HEADER_LINES 4
#define VIEW_COUNT (sizeof(views) / sizeof(views[0]))

static const struct view {
	const char *title;
	uint64_t sources;
	const char *table;
	const char *columns;
	const char *sort;
} views[] = {
	{ "CPU", ISOTOP_SOURCE_COMMANDS, "processes", "pid,cpu_percent,rss_bytes,user,command",
	  "cpu_percent" },
	{ "Memory", ISOTOP_SOURCE_OOM, "processes", "pid,rss_bytes,oom_score,oom_rank,name",
	  "rss_bytes" },
	{ "Threads", ISOTOP_SOURCE_THREADS, "threads", "pid,tid,cpu_percent,state,name",
	  "cpu_percent" },
	{ "Sockets", ISOTOP_SOURCE_SOCKETS, "sockets", "pid,protocol,local_port,state,process_name",
	  "local_port" },
};

static struct termios terminal;
static volatile sig_atomic_t quit;

static void on_signal(int number)
{
	quit = 1;
}

static void leave_screen(void)
{
	fputs("\033[?7h\033[?25h\033[?1049l", stdout);
	tcsetattr(STDIN_FILENO, TCSANOW, &terminal);
}

/* The alternate screen, with no cursor and no wrapping; keys arrive at once, without echo. */
static void enter_screen(void)
{
	struct termios raw = terminal;

	raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	setvbuf(stdout, NULL, _IOFBF, 0);
	fputs("\033[?1049h\033[?25l\033[?7l", stdout);
	atexit(leave_screen);
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
}

static void draw_cell(const struct isotop_selection *rows, size_t row, size_t number)
{
	const struct isotop_column *column = isotop_selection_column(rows, number);
	union isotop_value value;
	enum isotop_state state = isotop_selection_value(rows, row, number, &value);
	char text[512];

	if (state != ISOTOP_STATE_KNOWN)
		snprintf(text, sizeof(text), "(%s)", isotop_state_name(state));
	else if (column->type == ISOTOP_TYPE_STRING)
		snprintf(text, sizeof(text), "%s", value.text);
	else if (column->type == ISOTOP_TYPE_DOUBLE)
		snprintf(text, sizeof(text), "%.1f", value.real);
	else if (strcmp(column->unit, "bytes") == 0)
		snprintf(text, sizeof(text), "%.1f MiB", (double)value.natural / MIB);
	else
		snprintf(text, sizeof(text), "%" PRId64, value.integer);
	print_text(text);
	printf("%*s", strlen(text) < 14 ? 14 - (int)strlen(text) : 1, "");
}

static void draw_table(const struct isotop_snapshot *snapshot, const struct view *view)
{
	const struct isotop_column *column;
	struct isotop_selection *rows;
	struct isotop_query *query;
	struct winsize size = { .ws_row = 24 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	check(isotop_query_new(isotop_snapshot_schema(snapshot), &query), "query");
	check(isotop_query_set(query, "tables", view->table), "tables");
	check(isotop_query_set(query, "columns", view->columns), "columns");
	check(isotop_query_set(query, "sort", view->sort), "sort");
	check(isotop_snapshot_select(snapshot, query, view->table, &rows), "select");

	for (size_t i = 0; (column = isotop_selection_column(rows, i)); i++)
		printf("\033[1m%-14s\033[m", column->name);
	for (size_t row = 0;
	     row < isotop_selection_row_count(rows) && row + HEADER_LINES < size.ws_row; row++) {
		fputs("\033[K\n", stdout);
		for (size_t i = 0; isotop_selection_column(rows, i); i++)
			draw_cell(rows, row, i);
	}
	isotop_selection_free(rows);
	isotop_query_free(query);
}

static void draw(const struct isotop_snapshot *snapshot, const struct view *view)
{
	const struct isotop_source_status *status;

	fputs("\033[H", stdout);
	for (size_t i = 0; i < VIEW_COUNT; i++)
		printf("\033[%sm %zu %s \033[m", &views[i] == view ? "7" : "", i + 1,
		       views[i].title);
	printf(" q Quit\033[K\n%zu processes; reading", isotop_snapshot_process_count(snapshot));
	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++)
		printf(" %s (%s)", status->name, status->state);
	printf("\033[K\n%s\033[K\n", isotop_snapshot_sampler(snapshot)->status);
	draw_table(snapshot, view);
	fputs("\033[J", stdout);
	fflush(stdout);
}

/* Wait for a key, the end of a cycle or the next frame, and return the view to show then. */
static size_t wait_for_change(struct isotop_collector *collector, size_t shown)
{
	struct pollfd events[] = { { STDIN_FILENO, POLLIN, 0 },
				   { isotop_collector_fd(collector), POLLIN, 0 } };
	char key = 0;

	if (poll(events, 2, FRAME_MS) > 0 && events[0].revents &&
	    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
		quit = 1;
	if (key == '\t')
		return (shown + 1) % VIEW_COUNT;
	return (size_t)(key - '1') < VIEW_COUNT ? (size_t)(key - '1') : shown;
}

int main(void)
{
	if (tcgetattr(STDIN_FILENO, &terminal) < 0 || !isatty(STDOUT_FILENO)) {
		fputs("live_monitor needs a terminal\n", stderr);
		return 2;
	}

	struct isotop_collector *collector = collector_for("");
	struct isotop_snapshot *snapshot;

	enter_screen();
	for (size_t view = 0, before = VIEW_COUNT; !quit; view = wait_for_change(collector, view)) {
		if (view != before)
			check(isotop_collector_set_demand(collector, views[view].sources),
			      "demand");
		before = view;
		check(isotop_collector_sample(collector, &snapshot), "sample");
		draw(snapshot, &views[view]);
		isotop_snapshot_unref(snapshot);
	}
	isotop_collector_free(collector);
	return 0;
}
