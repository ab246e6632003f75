/* Whatever is recorded comes back equal. */
#include "model/row.h"
#include "recordings.h"
#include "support/probe.h"
#include "support/random.h"

#define RUN_LENGTH 30
#define PIDS 6

/* A run's snapshots share most cells with the one before, as a machine's do. */
struct dice {
	uint64_t seed;
	uint64_t salt; /* Of the run. */
};

static uint64_t roll(struct dice *dice, uint64_t limit)
{
	return random_below(&dice->seed, limit);
}

/* The same for one place throughout a run, but for one time in eight. */
static uint64_t steady(struct dice *dice, uint64_t place, uint64_t limit)
{
	uint64_t seed = (place + 1) * 0x9e3779b97f4a7c15 ^ dice->salt;

	return roll(dice, 8) ? random_below(&seed, limit) : roll(dice, limit);
}

static void fill_cell(struct dice *dice, uint64_t place, const struct isotop_column *column,
		      void *cell)
{
	static const char *const texts[] = { "", "a", "b", "\xff\n\"", "caf\xc3\xa9" };
	/* With the bits of a negative zero, an infinity and a NaN among them. */
	static const uint64_t extremes[] = {
		0, 1, UINT64_MAX, UINT64_C(1) << 63, UINT64_C(0x7ff) << 52, INT32_MAX
	};
	uint64_t number = steady(dice, place, 2) ? extremes[steady(dice, place, 6)] :
						   steady(dice, place, UINT64_MAX) * 257;

	if (column->type == ISOTOP_TYPE_STRING)
		*(const char **)cell = number % 7 < COUNT_OF(texts) ?
					       texts[number % 7] :
					       test_format("%u", (unsigned)number);
	else if (column->type == ISOTOP_TYPE_BOOL)
		*(uint8_t *)cell = number & 1;
	else if (type_size(column->type) == sizeof(uint32_t))
		*(uint32_t *)cell = (uint32_t)number;
	else
		memcpy(cell, &number, sizeof(number));
}

static void add_row(struct dice *dice, struct snapshot_builder *builder,
		    const struct isotop_table *table, size_t process, uint64_t place)
{
	CLEANUP(free_pointer) struct isotop_reading *row = calloc(1, table->row_size);
	bool is_process = table->layout->source->bit == SOURCE_PROCESSES;

	require(row);
	row->state = is_process || steady(dice, place, 8) ? ISOTOP_STATE_KNOWN : roll(dice, 6);
	row->partial = steady(dice, place + 1, 2);
	row->resuming = steady(dice, place + 2, 20) == 0;
	row->time_ns = roll(dice, 9) ? (int64_t)steady(dice, place, 9 * NS_PER_SECOND) : 0;
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		place = place * 31 + column->offset;
		fill_cell(dice, place, column, row_cell(row, column));
		if (column->state_offset)
			*row_state(row, column) =
				steady(dice, place, 4) ? ISOTOP_STATE_KNOWN : roll(dice, 6);
	}
	row_poison_unknown(table, row);
	if (is_process) {
		((struct isotop_process *)row)->pid =
			snapshot_builder_processes(builder)[process].pid;
		((struct isotop_process *)row)->start_ticks = 7;
	}
	assert_ok(snapshot_builder_add_row(builder, table, process, row));
}

static void add_rows(struct dice *dice, struct snapshot_builder *builder,
		     const struct isotop_table *table)
{
	size_t processes = isotop_snapshot_process_count(builder->snapshot);
	uint64_t place = table->layout->slot * UINT64_C(1000) + table->layout->number * 100;

	if (table->extends || table->layout->source->bit == SOURCE_PROCESSES) {
		for (size_t i = 0; i < isotop_snapshot_row_count(builder->snapshot, table); i++)
			add_row(dice, builder, table, i, place + i);
		return;
	}
	if (table->flags & ISOTOP_TABLE_SINGLE) {
		add_row(dice, builder, table, ISOTOP_NO_PROCESS, place);
		return;
	}
	for (size_t i = 0; i <= processes; i++) {
		int32_t pid = i < processes ? snapshot_builder_processes(builder)[i].pid : 0;

		for (uint64_t left = steady(dice, place + pid, 3); left; left--)
			add_row(dice, builder, table, pid ? i : ISOTOP_NO_PROCESS,
				place + (uint64_t)pid * 4 + left);
	}
}

static struct isotop_snapshot *make_snapshot(struct dice *dice, struct isotop_schema *schema,
					     struct snapshot_head head, uint64_t off)
{
	struct snapshot_builder builder = { 0 };
	struct isotop_identity identities[PIDS];
	size_t count = 0;

	for (int32_t pid = 1; pid <= PIDS; pid++) {
		if (steady(dice, (uint64_t)pid, 4))
			identities[count++] = (struct isotop_identity){ pid, .start_ticks = 7 };
	}
	assert_ok(snapshot_builder_begin(&builder, schema, head, identities, count));
	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		if (isotop_schema_with_needs(schema, (*source)->bit) & off)
			continue;
		assert_ok(snapshot_builder_turn_on(&builder, *source,
						   roll(dice, 20) ? ISOTOP_STATE_KNOWN :
								    1 + roll(dice, 5)));
		for (size_t i = 0; i < source_table_count(*source); i++) {
			if (!((*source)->tables[i].flags & ISOTOP_TABLE_HIDDEN))
				add_rows(dice, &builder, &(*source)->tables[i]);
		}
		if (!roll(dice, 5))
			assert_ok(snapshot_builder_add_name(&builder, (*source)->name,
							    roll(dice, 2)));
	}
	return snapshot_builder_finish(&builder);
}

static void check_run(struct isotop_schema *schema, uint64_t seed)
{
	const char *path = scratch_path("run-%d", (int)seed);
	struct dice dice = { seed * 7919, seed << 20 };
	struct snapshot_head head = { NS_PER_SECOND, 1.7e9, 7, (int32_t)seed };
	struct isotop_recorder *recorder = recorder_at(path);
	struct isotop_snapshot *run[RUN_LENGTH], *found;
	uint64_t off = 0;

	for (size_t i = 0; i < RUN_LENGTH; i++) {
		int64_t step_ns = (int64_t)roll(&dice, 2 * NS_PER_SECOND);

		head.time_ns += step_ns;
		head.time_unix += seconds_from_ns(step_ns) - (roll(&dice, 20) ? 0 : 3600);
		if (!roll(&dice, 15))
			off = roll(&dice, UINT64_MAX) & dice.seed >> 3;
		if (!roll(&dice, 30)) {
			isotop_recorder_free(recorder);
			recorder = recorder_at(path);
		}
		run[i] = make_snapshot(&dice, schema, head, off);
		assert_ok(isotop_recorder_add(recorder, run[i]));
	}
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(path, NULL);

	for (size_t i = 0; i < RUN_LENGTH; i++) {
		assert_ok(isotop_recording_next(recording, &found));
		assert_same_snapshot(run[i], found);
		isotop_snapshot_unref(found);
		isotop_snapshot_unref(run[i]);
	}
	assert_int_equal(isotop_recording_next(recording, &found), -ENODATA);
	isotop_recording_free(recording);
}

static void any_run_of_snapshots_comes_back_equal(void **state)
{
	struct isotop_options *options = OPTIONS("demand=");

	probe_add(options, "x_own", 0, 0);
	for (uint64_t seed = 1; seed <= 8; seed++)
		check_run((struct isotop_schema *)isotop_options_schema(options), seed);
}

static void live_snapshots_come_back_with_every_source_and_a_hosts_own(void **state)
{
	struct isotop_options *options = OPTIONS("demand=all");
	struct isotop_recorder *recorder = recorder_at(scratch_path("live"));
	struct isotop_snapshot *taken[3], *found;

	probe_add(options, "x_own", ISOTOP_ON_BY_DEFAULT, 0)->peer = getpid();

	struct isotop_collector *collector = collector_from(options);

	for (size_t i = 0; i < COUNT_OF(taken); i++) {
		taken[i] = i ? settled(collector) : sample(collector);
		assert_ok(isotop_recorder_add(recorder, taken[i]));
	}
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(scratch_path("live"), NULL);
	const struct isotop_table *own =
		isotop_schema_find_table(isotop_snapshot_schema(taken[2]), "x_own");

	assert_true(isotop_snapshot_row_count(taken[2], own) > 0);
	assert_non_null(isotop_schema_find_table(isotop_recording_schema(recording), "x_own"));
	for (size_t i = 0; i < COUNT_OF(taken); i++) {
		assert_ok(isotop_recording_next(recording, &found));
		assert_same_snapshot(taken[i], found);
		isotop_snapshot_unref(found);
	}
	isotop_recording_free(recording);
}

static void a_scope_that_names_no_pid_is_refused(void **state)
{
	record_demo(scratch_path("r"), 0, 1);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	assert_int_equal(isotop_recording_set(recording, "scope.pids", ","), -EINVAL);
	assert_contains(isotop_recording_error(recording), "is not a list of pids");
	assert_int_equal(isotop_recording_set(recording, "scope.tree", "1x"), -EINVAL);
	assert_ok(isotop_recording_set(recording, "scope.pids", "1, 2"));
	assert_ok(isotop_recording_set(recording, "scope.pids", ""));
	isotop_recording_free(recording);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(any_run_of_snapshots_comes_back_equal),
		TEST(live_snapshots_come_back_with_every_source_and_a_hosts_own),
		TEST(a_scope_that_names_no_pid_is_refused),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
