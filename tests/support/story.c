#include "support/story.h"

#include "os/clock.h"
#include "os/file.h"

struct story *story_begin(struct isotop_collector *collector)
{
	static struct story story;

	story = (struct story){ .collector = collector, .family = { getpid() } };
	wait_until(strcmp(status_of(story_read(&story)->last, "life_events")->state, "pending") !=
		   0);
	return &story;
}

struct story *story_begin_listening(struct isotop_collector *collector)
{
	struct story *story = story_begin(collector);

	if (has_name(isotop_snapshot_missing(story->last), "fork_events"))
		skip_unless_root("the proc connector");
	require(!has_name(isotop_snapshot_missing(story->last), "fork_events"));
	return story;
}

static bool is_family(const struct story *story, const struct isotop_life_event *event)
{
	for (size_t i = 0; i < COUNT_OF(story->family) && story->family[i]; i++) {
		if (event->pid == story->family[i] || event->ppid == story->family[i])
			return true;
	}
	return false;
}

struct story *story_read(struct story *story)
{
	const struct isotop_life_event *event;

	/* Every snapshot is kept to the end of the test, so don't take them without pause. */
	if (story->last)
		clock_sleep_until(isotop_snapshot_time_ns(story->last) + 20 * NS_PER_MS);
	story->last = sample(story->collector);
	for (size_t i = 0; (event = isotop_snapshot_life_event(story->last, i)); i++) {
		if (is_family(story, event)) {
			require(story->count < COUNT_OF(story->events));
			story->events[story->count++] = event;
		}
	}
	return story;
}

const char *story_of(const struct story *story, pid_t pid)
{
	const char *kinds = "";

	for (size_t i = 0; i < story->count; i++) {
		if (story->events[i]->pid == pid)
			kinds = test_format("%s%s%s", kinds, *kinds ? " " : "",
					    story->events[i]->kind);
	}
	return kinds;
}

static const struct isotop_life_event *find_last(const struct story *story, pid_t pid,
						 const char *kind)
{
	for (size_t i = story->count; i-- > 0;) {
		if (story->events[i]->pid == pid && strcmp(story->events[i]->kind, kind) == 0)
			return story->events[i];
	}
	return NULL;
}

const struct isotop_life_event *story_await(struct story *story, pid_t pid, const char *kind)
{
	wait_until(find_last(story_read(story), pid, kind));
	return find_last(story, pid, kind);
}

size_t own_descriptors(void)
{
	size_t count = count_entries("/proc/self/fd");

	require(count > 0);
	return count;
}
