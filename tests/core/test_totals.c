/*
 * Totals keep what their members have used, once, whether exits come from events or from parents.
 */
#include <arpa/inet.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "support/support.h"

#define SPIN_SECONDS 0.2
/* A parent's counters move in ticks. */
#define SLACK_SECONDS 0.03

enum { WORKER_PID };

static const struct isotop_total *total_of(const struct isotop_snapshot *snapshot, const char *name)
{
	const struct isotop_total *total;
	size_t i = 0;

	while ((total = isotop_snapshot_total(snapshot, i)) && strcmp(total->group, name) != 0)
		i++;
	require(total);
	return total;
}

static void take_name(struct child *self)
{
	require(prctl(PR_SET_NAME, self->argument) == 0);
}

/* As "boss", forks a "worker" that spins, pauses if told to, spins again and exits. */
static void raise_a_worker(struct child *self)
{
	require(prctl(PR_SET_NAME, "boss") == 0);
	child_pause(self);

	pid_t pid = fork();

	if (pid == 0) {
		require(prctl(PR_SET_NAME, "worker") == 0);
		self->values[WORKER_PID] = getpid();
		child_spin(SPIN_SECONDS);
		if (self->argument)
			child_pause(self);
		child_spin(SPIN_SECONDS);
		_exit(0);
	}
	require(waitpid(pid, NULL, 0) == pid);
}

/* What the kernel says that the boss and its reaped children have used. */
static double used_by(const struct isotop_snapshot *snapshot, const struct child *boss)
{
	const struct isotop_process *process = process_of(snapshot, boss->pid);

	return process->cpu_seconds + process->children_cpu_seconds;
}

static void expect_sum(const struct isotop_snapshot *snapshot, double expected)
{
	assert_between(total_of(snapshot, "boss")->cpu_seconds +
			       total_of(snapshot, "worker")->cpu_seconds,
		       expected - SLACK_SECONDS, expected + SLACK_SECONDS);
}

/* Accounts are balanced in rounds of a second. */
static struct isotop_snapshot *after_two_rounds(struct isotop_collector *collector)
{
	for (int round = 0; round < 2; round++) {
		sample(collector);
		clock_sleep_until(isotop_now_ns() + NS_PER_SECOND);
	}
	return sample(collector);
}

#define BOSS_AND_WORKER "totals.group=boss:name=boss", "totals.group=worker:name=worker"

static void exited_member_counts_once_through_refresh_and_rejoin(void **state)
{
	struct child *boss = child_start(raise_a_worker, "pauses");
	struct isotop_collector *collector = COLLECTOR(BOSS_AND_WORKER);
	struct isotop_snapshot *rejoined;
	double before = used_by(sample(collector), boss);

	child_step(boss);

	struct isotop_snapshot *living = refreshed(collector);
	double shown = total_of(living, "worker")->cpu_seconds;

	assert_int_equal(total_of(living, "worker")->members, 1);
	assert_true(shown >= SPIN_SECONDS - SLACK_SECONDS);
	child_step(boss);
	assert_ok(isotop_collector_rejoin(collector, living, &rejoined));
	assert_between(total_of(rejoined, "worker")->cpu_seconds, shown, shown);
	isotop_snapshot_unref(rejoined);

	struct isotop_snapshot *after = refreshed(collector);

	assert_int_equal(total_of(after, "worker")->members, 0);
	assert_between(total_of(after, "worker")->cpu_seconds, shown, shown);
	expect_sum(after, used_by(after, boss) - before);
	assert_true(total_of(after, "boss")->cpu_percent > 0);
}

static void await_hooks(struct isotop_collector *collector)
{
	skip_unless_root("to load the hooks");
	wait_until(strcmp(status_of(sample(collector), "life_events")->state, "pending") != 0);
}

/* Without the hooks the parent's group takes it, and the sum is the same. */
static void exit_event_goes_to_the_group_of_the_child(void **state)
{
	struct child *boss = child_start(raise_a_worker, NULL);
	struct isotop_collector *collector = COLLECTOR(BOSS_AND_WORKER, "demand=life_events");

	await_hooks(collector);

	struct isotop_snapshot *first = sample(collector);
	double before = used_by(first, boss) - total_of(first, "boss")->cpu_seconds;

	child_step(boss);
	refreshed(collector);

	struct isotop_snapshot *after = after_two_rounds(collector);

	expect_sum(after, used_by(after, boss) - before);
	if (has_name(isotop_snapshot_sources(after), "bpf"))
		assert_true(total_of(after, "worker")->cpu_seconds >=
			    2 * SPIN_SECONDS - SLACK_SECONDS);
}

static void member_that_leaves_the_scope_is_not_counted_again(void **state)
{
	struct child *boss = child_start(raise_a_worker, "pauses");
	struct isotop_collector *collector =
		COLLECTOR(BOSS_AND_WORKER, test_format("scope.tree=%d", boss->pid));
	double before = used_by(sample(collector), boss);

	child_step(boss);
	assert_int_equal(total_of(sample(collector), "worker")->members, 1);
	assert_ok(
		isotop_collector_set_option(collector, "scope.pids", test_format("%d", boss->pid)));
	assert_ok(isotop_collector_set_option(collector, "scope.tree", ""));
	assert_int_equal(total_of(after_two_rounds(collector), "worker")->members, 0);
	child_step(boss);

	struct isotop_snapshot *after = sample(collector);

	assert_true(total_of(after, "worker")->cpu_seconds >= SPIN_SECONDS - SLACK_SECONDS);
	expect_sum(after, used_by(after, boss) - before);
}

static void spin_under_two_names(struct child *self)
{
	child_pause(self);
	require(prctl(PR_SET_NAME, "worker") == 0);
	child_spin(SPIN_SECONDS);
	child_pause(self);
	require(prctl(PR_SET_NAME, "boss") == 0);
}

static void member_that_changes_group_leaves_its_usage(void **state)
{
	struct child *child = child_start(spin_under_two_names, NULL);
	struct isotop_collector *collector = COLLECTOR("totals.by=name");

	sample(collector);
	child_step(child);

	double shown = total_of(sample(collector), "worker")->cpu_seconds;

	child_step(child);

	struct isotop_snapshot *after = sample(collector);

	assert_true(shown >= SPIN_SECONDS - SLACK_SECONDS);
	assert_between(total_of(after, "worker")->cpu_seconds, shown, shown);
	assert_between(total_of(after, "boss")->cpu_seconds, 0, SLACK_SECONDS);
	assert_int_equal(total_of(after, "boss")->members, 1);
}

static void spin_as_worker(struct child *self)
{
	require(prctl(PR_SET_NAME, "worker") == 0);
	child_spin(SPIN_SECONDS);
}

static void usage_waits_while_the_group_is_pending(void **state)
{
	struct isotop_collector *collector = COLLECTOR("totals.group=worker:program=worker");

	settled(collector);
	child_start(spin_as_worker, NULL);
	assert_true(total_of(sample(collector), "worker")->reading.partial);
	wait_until(total_of(refreshed(collector), "worker")->members == 1);
	assert_true(total_of(sample(collector), "worker")->cpu_seconds >=
		    SPIN_SECONDS - SLACK_SECONDS);
}

static void send_a_datagram(struct child *self)
{
	struct sockaddr_in address = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) } };
	char bytes[700] = { 0 };

	require(prctl(PR_SET_NAME, "worker") == 0);
	require(sendto(socket(AF_INET, SOCK_DGRAM, 0), bytes, sizeof(bytes), 0,
		       (struct sockaddr *)&address, sizeof(address)) == sizeof(bytes));
}

static void network_bytes_outlive_the_member(void **state)
{
	struct isotop_collector *collector =
		COLLECTOR(BOSS_AND_WORKER, "demand=life_events,net_accounting");

	await_hooks(collector);

	struct isotop_snapshot *first = refreshed(collector);

	if (has_name(isotop_snapshot_missing(first), "net_accounting")) {
		assert_int_not_equal(total_of(first, "worker")->net_state, ISOTOP_STATE_KNOWN);
		return;
	}

	struct child *living = child_start(send_a_datagram, NULL);

	wait_until(total_of(refreshed(collector), "worker")->udp_send_bytes == 700);
	child_stop(living);
	child_run(send_a_datagram, NULL);
	wait_until(total_of(refreshed(collector), "worker")->udp_send_bytes >= 1400);
	assert_int_equal(total_of(refreshed(collector), "worker")->udp_send_bytes, 1400);
}

static void first_match_wins_and_sums_are_those_of_the_members(void **state)
{
	struct child *older = child_start(take_name, "web-a");
	struct child *younger = child_start(take_name, "web-b");
	struct isotop_snapshot *snapshot = settled(COLLECTOR(
		"totals.group=web:name=web-*", "totals.group= late : name=web-a", "skip=io"));
	const struct isotop_total *web = total_of(snapshot, "web");
	const struct isotop_open_files *files =
		isotop_snapshot_open_files(snapshot, index_of(snapshot, older->pid));
	double fullest = 100.0 * files->fd_count / (double)files->fd_limit;

	assert_int_equal(isotop_snapshot_total_count(snapshot), 2);
	assert_int_equal(web->members, 2);
	assert_int_equal(web->rss_bytes, process_of(snapshot, older->pid)->rss_bytes +
						 process_of(snapshot, younger->pid)->rss_bytes);
	assert_int_equal(web->fd_count, 2 * files->fd_count);
	assert_between(web->fullest_fd_percent, fullest - 1e-9, fullest + 1e-9);
	assert_true(web->oldest_started_unix == process_of(snapshot, older->pid)->started_unix);
	assert_state(web->net_state, "off");
	assert_state(web->io_state, "off");
	assert_int_equal(total_of(snapshot, "late")->members, 0);
	assert_state(total_of(snapshot, "late")->oldest_state, "none");
}

static void groups_beyond_the_cap_are_summed_in_one(void **state)
{
	child_start(take_name, "one");
	child_start(take_name, "two");

	struct isotop_snapshot *snapshot =
		sample(COLLECTOR("totals.by=pid", "totals.max_groups=1"));

	assert_int_equal(isotop_snapshot_total_count(snapshot), 2);
	assert_int_equal(total_of(snapshot, "1")->members, 1);
	assert_int_equal(total_of(snapshot, "(other)")->members,
			 isotop_snapshot_process_count(snapshot) - 1);
	assert_contains(status_of(snapshot, "totals")->reason, "totals.max_groups");
}

static void rules_demand_their_sources(void **state)
{
	struct isotop_snapshot *with =
		settled(COLLECTOR("without=all", "totals.group=here:cwd=/*"));
	struct isotop_snapshot *without = sample(COLLECTOR("without=commands", "totals.by=user"));

	assert_true(total_of(with, "here")->members > 0);
	assert_state(total_of(with, "here")->fd_state, "off");
	assert_string_equal(status_of(without, "totals")->state, "missing");
	assert_contains(status_of(without, "totals")->reason, "commands, which is switched off");
}

static void bad_rules_are_refused_by_name(void **state)
{
	static const char *const cases[][3] = {
		{ "totals.group", "web:nmae=nginx", "the rule for 'web': unknown column 'nmae'" },
		{ "totals.group", "big:rss>lots", "the rule for 'big'" },
		{ "totals.group", "web:", "the rule for 'web'" },
		{ "totals.group", "cgroup=/a:b",
		  "'cgroup=/a:b' is not of the form NAME:CONDITION" },
		{ "totals.group", " :name=a", "NAME:CONDITION" },
		{ "totals.by", "rss", "'rss_bytes', which is a measurement" },
	};
	struct isotop_options *options = OPTIONS("totals.group=good:name=a");

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(isotop_options_set(options, cases[i][0], cases[i][1]), -EINVAL);
		assert_contains(isotop_options_error(options), cases[i][2]);
	}
	assert_int_equal(isotop_snapshot_total_count(sample(collector_from(options))), 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(exited_member_counts_once_through_refresh_and_rejoin),
		TEST(exit_event_goes_to_the_group_of_the_child),
		TEST(member_that_leaves_the_scope_is_not_counted_again),
		TEST(member_that_changes_group_leaves_its_usage),
		TEST(usage_waits_while_the_group_is_pending),
		TEST(network_bytes_outlive_the_member),
		TEST(first_match_wins_and_sums_are_those_of_the_members),
		TEST(groups_beyond_the_cap_are_summed_in_one),
		TEST(rules_demand_their_sources),
		TEST(bad_rules_are_refused_by_name),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
