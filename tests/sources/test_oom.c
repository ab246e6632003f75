#include "support/opens.h"
#include "support/written_proc.h"

static void adjust_score(struct child *self)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY);

	require(fd >= 0 && dprintf(fd, "%s", (const char *)self->argument) > 0);
}

static void ranks_follow_the_scores(void **state)
{
	struct child *second = child_start(adjust_score, "700");
	struct child *first = child_start(adjust_score, "900");
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand=oom"));
	const struct isotop_oom *worst =
		isotop_snapshot_oom(snapshot, index_of(snapshot, first->pid));
	const struct isotop_oom *next =
		isotop_snapshot_oom(snapshot, index_of(snapshot, second->pid));

	assert_int_equal(worst->oom_score_adj, 900);
	assert_int_equal(worst->oom_rank, 1);
	assert_int_equal(next->oom_score_adj, 700);
	assert_int_equal(next->oom_rank, 2);
	assert_true(worst->oom_score > next->oom_score);
	assert_true(has_name(isotop_snapshot_sources(snapshot), "oom"));
}

/* Lowering a score takes CAP_SYS_RESOURCE, which containers seldom have. */
static void exempt_and_malformed_processes_have_no_rank(void **state)
{
	static const char *const scores[] = { "0", "666", "many" };

	scratch_write("uptime", "1.00 1.00\n");
	for (int pid = 1; pid <= 3; pid++) {
		scratch_write(test_format("%d/stat", pid),
			      "%d (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 0\n", pid);
		scratch_write(test_format("%d/oom_score", pid), "%s\n", scores[pid - 1]);
		scratch_write(test_format("%d/oom_score_adj", pid), "%d\n", pid == 1 ? -1000 : 0);
	}

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(
		"without=all", "demand=oom", test_format("proc_root=%s", scratch_path("."))));

	assert_int_equal(isotop_snapshot_oom(snapshot, 0)->oom_score_adj, -1000);
	assert_state(isotop_snapshot_oom(snapshot, 0)->oom_rank_state, "none");
	assert_int_equal(isotop_snapshot_oom(snapshot, 0)->oom_rank, UINT32_MAX);
	assert_int_equal(isotop_snapshot_oom(snapshot, 1)->oom_rank, 1);
	assert_state(isotop_snapshot_oom(snapshot, 2)->oom_rank_state, "unreadable");
	assert_string_equal(status_of(snapshot, "oom")->state, "partial");
	assert_contains(status_of(snapshot, "oom")->reason, "oom_score of 1 process");
}

/* Before Linux 5.9 that is the score of all that have under a thousandth of the memory. */
static void score_of_zero_is_not_an_exemption(void **state)
{
	static const struct {
		int rss_pages;
		int adjustment;
		uint32_t rank;
	} cases[] = {
		{ 9, 0, UINT32_MAX }, { 0, 0, UINT32_MAX }, { 5, 0, 2 },
		{ 7, 0, 1 },	      { 8, -999, 3 },	    { 9, -1000, UINT32_MAX },
	};

	for (int pid = 1; pid <= (int)COUNT_OF(cases); pid++) {
		written_process(pid, cases[pid - 1].rss_pages);
		scratch_write(test_format("%d/oom_score", pid), "0\n");
		scratch_write(test_format("%d/oom_score_adj", pid), "%d\n",
			      cases[pid - 1].adjustment);
	}

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=oom"));

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(isotop_snapshot_oom(snapshot, i)->oom_rank, cases[i].rank);
}

static int take_longer_than_a_second(const char *path)
{
	if (strcmp(path, "1/oom_score") == 0)
		usleep(1400000);
	return 0;
}

static void read_that_is_slow_but_ends_is_delivered(void **state)
{
	written_process(1, 1);
	scratch_write("1/oom_score", "7\n");
	scratch_write("1/oom_score_adj", "0\n");
	opens_hook(take_longer_than_a_second);

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=oom", "deadline_ms=5000");

	wait_until(isotop_snapshot_oom(refreshed(collector), 0)->oom_score == 7);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(read_that_is_slow_but_ends_is_delivered),
		TEST(ranks_follow_the_scores),
		TEST(exempt_and_malformed_processes_have_no_rank),
		TEST(score_of_zero_is_not_an_exemption),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
