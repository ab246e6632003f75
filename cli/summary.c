#include "summary.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fail.h"
#include "human.h"

#define OTHERS_NEED "other users' processes need CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

/* What the kernel needs for a value of every sample, by how the name of its state starts. */
static const char *const remedies[REMEDY_COUNT][2] = {
	{ "io_pressure", "CONFIG_PSI and the boot option psi=1" },
	{ "memory_pressure", "CONFIG_PSI and the boot option psi=1" },
	{ "cpu_pressure_some", "CONFIG_PSI and the boot option psi=1" },
	{ "io", "CONFIG_TASK_IO_ACCOUNTING" },
	{ "syscall_io", "CONFIG_TASK_XACCT" },
	{ "run_queue", "CONFIG_SCHEDSTATS" },
};

uint64_t source_bit(const struct isotop_table *table)
{
	const struct isotop_source *source = table ? isotop_table_source(table) : NULL;

	return source ? source->bit : 0;
}

void tally_cell(struct tally *tally, const struct isotop_column *column, enum isotop_state state)
{
	uint64_t source = source_bit(column->holder);

	tally->marks |= 1U << state;
	if (state != ISOTOP_STATE_NONE)
		tally->wanting_sources |= source;
	for (size_t i = 0; !source && state == ISOTOP_STATE_UNSUPPORTED && i < COUNT_OF(remedies);
	     i++) {
		if (strncmp(column->state, remedies[i][0], strlen(remedies[i][0])) == 0) {
			tally->mendable[i] = column->name;
			break;
		}
	}
}

static void print_system(FILE *out, const struct isotop_snapshot *snapshot, const char *name,
			 const char *after)
{
	const struct isotop_column *column = isotop_table_find_column(
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "system"), name);
	union isotop_value value;
	enum isotop_state state = isotop_snapshot_value(snapshot, column, 0, &value);

	if (state != ISOTOP_STATE_KNOWN)
		fputs(state_mark(state), out);
	else if (strcmp(column->unit, "percent") == 0)
		fprintf(out, "%.0f%%", value.real);
	else
		print_value(out, column, value);
	fputs(after, out);
}

void print_machine(FILE *out, const struct isotop_snapshot *snapshot)
{
	size_t cpus = isotop_snapshot_cpu_count(snapshot);

	fputs("load ", out);
	print_system(out, snapshot, "load_1", "; CPU ");
	print_system(out, snapshot, "cpu_busy_percent", "");
	if (cpus)
		fprintf(out, " of %zu00%%", cpus);
	fputs(" busy, ", out);
	print_system(out, snapshot, "cpu_unattributed_percent", " unattributed; memory ");
	print_system(out, snapshot, "memory_available_bytes", " of ");
	print_system(out, snapshot, "memory_total_bytes", " available\n");
}

static bool may_read_others(void)
{
	const uint32_t needed = 1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & needed) == needed;
}

static bool is_live(const struct arguments *arguments)
{
	return !arguments->demo && !arguments->recording;
}

static bool has_unreadable_cell(const struct isotop_selection *selection)
{
	union isotop_value value;

	for (size_t column = 0; isotop_selection_column(selection, column); column++) {
		for (size_t row = 0; row < isotop_selection_row_count(selection); row++) {
			if (isotop_selection_value(selection, row, column, &value) ==
			    ISOTOP_STATE_UNREADABLE)
				return true;
		}
	}
	return false;
}

/* An unreadable value meets no condition and sorts last, so its row can go with no mark left. */
static bool may_lack_rows(const struct arguments *arguments, const struct isotop_snapshot *snapshot)
{
	const struct isotop_query *criteria = arguments->criteria;
	const struct isotop_table *table;
	bool lacking = false;

	if (!criteria || !is_live(arguments) || may_read_others())
		return false;
	for (size_t i = 0; !lacking && (table = isotop_query_table(criteria, i)); i++) {
		struct isotop_selection *selection;

		check(isotop_snapshot_select(snapshot, criteria, table->name, &selection),
		      "select the rows");
		lacking = has_unreadable_cell(selection);
		isotop_selection_free(selection);
	}
	return lacking;
}

static void print_legend(FILE *out, const struct tally *tally)
{
	for (enum isotop_state state = ISOTOP_STATE_PENDING; state < ISOTOP_STATE_NONE; state++) {
		if (!(tally->marks & 1U << state))
			continue;
		if (state == ISOTOP_STATE_KNOWN)
			fputs("; + at least", out);
		else
			fprintf(out, "; %s %s", state_mark(state), isotop_state_name(state));
	}
	for (size_t i = 0; i < COUNT_OF(remedies); i++) {
		if (tally->mendable[i])
			fprintf(out, "; %s needs %s", tally->mendable[i], remedies[i][1]);
	}
}

/*
 * A live source is on only if the flags need it. But a default source also reads columns that are
 * not shown, so that it is partial matters only if a table or a cell is the worse for it.
 */
static bool is_felt(const struct arguments *arguments, const struct tally *tally,
		    const struct isotop_source_status *status)
{
	const struct isotop_source *source =
		isotop_schema_find_source(arguments->schema, status->name);
	uint64_t asked = tally->shown_sources | isotop_query_sources(arguments->query);

	if (!source || strcmp(status->state, "active") == 0)
		return false;
	if (source->bit & tally->wanting_sources)
		return true;
	if (strcmp(status->state, "partial") == 0 && (source->flags & ISOTOP_ON_BY_DEFAULT))
		return false;
	return is_live(arguments) || (source->bit & asked);
}

/* Returns whether a reason has named the capability that reading other users' processes takes. */
static bool print_sources(FILE *out, const struct arguments *arguments,
			  const struct isotop_snapshot *snapshot, const struct tally *tally)
{
	const struct isotop_source_status *status;
	bool named = false;

	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++) {
		if (!is_felt(arguments, tally, status))
			continue;
		fprintf(out, "; %s is %s%s", status->name, status->state,
			*status->reason ? ": " : "");
		print_inert(out, status->reason);
		named |= strstr(status->reason, "CAP_SYS_PTRACE") != NULL;
	}
	return named;
}

void print_status(FILE *out, const struct arguments *arguments,
		  const struct isotop_snapshot *snapshot, const struct tally *tally)
{
	const char *trouble = isotop_snapshot_sampler(snapshot)->status;
	size_t count = isotop_snapshot_process_count(snapshot);
	bool hidden = isotop_snapshot_system(snapshot)->restricted == 1;

	fputs(isotop_snapshot_is_demo(snapshot) ? "demo of a made-up machine; " : "", out);
	if (arguments->recording) {
		fputs("recorded ", out);
		print_moment(out, isotop_snapshot_time_unix(snapshot));
		fputs("; ", out);
	}
	fprintf(out, "%zu process%s%s", count, count == 1 ? "" : "es",
		hidden ? " (others are hidden)" : "");
	if (tally->rows_left_off)
		fprintf(out, "; rows not shown: %zu%s", tally->rows_left_off,
			arguments->follow ? "" : " (use --top N or a pipe)");
	if (tally->columns_left_off)
		fprintf(out, "; columns not shown: %zu (use --columns)", tally->columns_left_off);
	if (!isotop_snapshot_is_complete(snapshot))
		fputs(is_live(arguments) ? "; incomplete (raise --timeout)" : "; incomplete", out);
	print_legend(out, tally);

	bool named = print_sources(out, arguments, snapshot, tally);

	if (!named && (hidden || (tally->marks & 1U << ISOTOP_STATE_UNREADABLE)) &&
	    is_live(arguments) && !may_read_others())
		fputs("; " OTHERS_NEED, out);
	else if (!named && may_lack_rows(arguments, snapshot))
		fputs("; rows may be lacking: " OTHERS_NEED, out);
	fprintf(out, "%s%s\n", *trouble ? "; " : "", trouble);
}

void warn_of_gaps(const struct arguments *arguments, const struct isotop_snapshot *snapshot,
		  const struct tally *tally)
{
	const struct isotop_source_status *status;
	bool named = false;

	for (size_t i = 0; (status = isotop_snapshot_source_status(snapshot, i)); i++) {
		if (!is_felt(arguments, tally, status))
			continue;
		warn("%s is %s%s%s", status->name, status->state, *status->reason ? ": " : "",
		     status->reason);
		named |= strstr(status->reason, "CAP_SYS_PTRACE") != NULL;
	}
	if (!named && may_lack_rows(arguments, snapshot))
		warn("rows may be lacking: " OTHERS_NEED);
	if (!isotop_snapshot_is_complete(snapshot))
		warn("the snapshot is incomplete");
}
