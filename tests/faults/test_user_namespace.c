/* Not in the sandbox, whose pid and network namespaces would already keep the connector silent. */
#include "support/story.h"

#define EVENTS(path) \
	COLLECTOR("without=all", "demand=life_events", path, test_format("scope.tree=%d", getpid()))

static void samples_stand_in_for_the_connector(void **state)
{
	struct story *story = story_begin(EVENTS("frame_path=auto"));
	struct child *child = child_start(NULL, NULL);

	assert_true(has_name(isotop_snapshot_missing(story->last), "fork_events"));
	assert_contains(status_of(story->last, "life_events")->reason, "in the first");
	assert_contains(status_of(story->last, "life_events")->reason, "no BPF either");
	assert_string_equal(story_await(story, child->pid, "fork")->mechanism, "sample_diff");
	child_stop(child);
	assert_string_equal(story_await(story, child->pid, "exit")->mechanism, "sample_diff");
}

/* By an exec, as a process with threads cannot do it, and under TSan every child has one. */
static void enter_user_namespace(struct child *self)
{
	char *program = realpath("/proc/self/exe", NULL);

	require(program);
	execlp("unshare", "unshare", "--user", "--map-root-user", program, "inside", (char *)NULL);
	require(false);
}

/* A kernel refuses the socket, or ignores its request and sends it another listener's events. */
static void deaf_subscription_is_found_out(void **state)
{
	story_begin_listening(EVENTS("frame_path=cpuclock"));
	child_run(enter_user_namespace, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest outside[] = { TEST(deaf_subscription_is_found_out) };
	const struct CMUnitTest inside[] = { TEST(samples_stand_in_for_the_connector) };

	if (count > 1)
		return cmocka_run_group_tests(inside, NULL, NULL);
	return cmocka_run_group_tests(outside, NULL, NULL);
}
