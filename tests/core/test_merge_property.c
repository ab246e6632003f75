/* Merge against a plain model of the join, on random process tables. */
#include "support/probe.h"
#include "support/random.h"
#include "support/support.h"

#define PIDS 12

struct table {
	struct isotop_identity identities[PIDS];
	size_t count;
};

/* Some of the pids, shuffled, each with one of two owners. */
static struct table random_table(uint64_t *seed)
{
	struct table table = { 0 };

	for (int32_t pid = 1; pid <= PIDS; pid++) {
		if (random_below(seed, 4) == 0)
			continue;

		size_t place = random_below(seed, table.count + 1);

		table.identities[table.count++] = table.identities[place];
		table.identities[place] =
			(struct isotop_identity){ .pid = pid,
						  .start_ticks = 1 + (random_below(seed, 4) == 0) };
	}
	return table;
}

static uint64_t start_of(const struct table *table, int32_t pid)
{
	for (size_t i = 0; i < table->count; i++) {
		if (table->identities[i].pid == pid)
			return table->identities[i].start_ticks;
	}
	return 0;
}

static bool passes(const struct table *scanned, const struct table *now, int32_t pid)
{
	return start_of(now, pid) && start_of(now, pid) == start_of(scanned, pid);
}

static void compare_with_model(const struct isotop_snapshot *snapshot, const struct table *scanned,
			       const struct table *now, int32_t peer)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "probe");
	size_t rows = 0;

	for (size_t i = 0; i < now->count; i++) {
		int32_t pid = now->identities[i].pid;
		const struct probe_part *part = probe_part(snapshot, "probe", pid);
		bool linked = passes(scanned, now, pid) && passes(scanned, now, peer);

		assert_int_equal(index_of(snapshot, pid), i);
		assert_string_equal(part->label,
				    passes(scanned, now, pid) ? test_format("pid %d", pid) : "");
		assert_int_equal(part->peer_pid, linked ? peer : INT32_MIN);
		if (!linked)
			continue;

		const struct probe_row *row = isotop_snapshot_row(snapshot, table, rows);

		require(row && row->pid == pid &&
			row->start_ticks == now->identities[i].start_ticks);
		assert_int_equal(isotop_snapshot_row_process(snapshot, table, rows++), i);
	}
	assert_int_equal(isotop_snapshot_row_count(snapshot, table), rows);
}

static void merge_keeps_exactly_what_both_tables_have(void **state)
{
	struct isotop_options *options = OPTIONS("without=all");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct isotop_background *background;
	uint64_t seed = 11;

	assert_ok(isotop_background_new(options, &background));
	assert_ok(isotop_background_set_demand(background, probe->bit));
	for (int cycle = 0; cycle < 100; cycle++) {
		struct table scanned = random_table(&seed);
		struct isotop_extras *extras;

		probe->peer = 1 + (int32_t)random_below(&seed, PIDS);
		assert_ok(isotop_background_publish(background, scanned.identities, scanned.count,
						    isotop_now_ns()));
		assert_ok(isotop_background_refresh(background, PATIENCE_MS));
		assert_ok(isotop_background_extras(background, &extras));
		for (int frame = 0; frame < 20; frame++) {
			struct table now = random_table(&seed);
			struct isotop_snapshot *snapshot;

			assert_ok(isotop_merge(extras, now.identities, now.count, isotop_now_ns(),
					       &snapshot));
			compare_with_model(snapshot, &scanned, &now, probe->peer);
			isotop_snapshot_unref(snapshot);
		}
		isotop_extras_unref(extras);
	}
	assert_ok(isotop_background_free(background));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { TEST(merge_keeps_exactly_what_both_tables_have) };

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
