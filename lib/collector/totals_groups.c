#include "collector/totals_groups.h"

#include "util/rate.h"

#define REST_NAME "(other)"

/* Longer than the windows of rate(), so that a group that returns is a new series to Prometheus. */
#define UNUSED_NS (3600 * NS_PER_SECOND)

static int compare_group(const void *wanted, const void *entry)
{
	const struct total_group *a = wanted;
	const struct total_group *b = *(struct total_group *const *)entry;

	return a->name_state == b->name_state ? strcmp(a->name, b->name) :
						COMPARE(a->name_state, b->name_state);
}

static struct total_group *insert(struct total_groups *groups, const struct total_group *wanted)
{
	size_t size = strlen(wanted->name) + 1;
	struct total_group *group = malloc(sizeof(*group) + size);

	if (!group || !vector_push(&groups->listed)) {
		free(group);
		groups->failed = true;
		return NULL;
	}
	*group = *wanted;
	group->name = memcpy(group + 1, wanted->name, size);

	struct total_group **all = groups->listed.items;
	size_t place = groups->listed.count - 1;

	for (; place && compare_group(group, &all[place - 1]) < 0; place--)
		all[place] = all[place - 1];
	all[place] = group;
	groups->room -= !group->is_permanent;
	return group;
}

struct total_group *total_groups_find(struct total_groups *groups, enum isotop_state name_state,
				      const char *name, bool is_permanent)
{
	struct total_group wanted = { name, name_state, is_permanent };
	struct total_group **found = vector_search(&groups->listed, &wanted, compare_group);

	if (!found && !is_permanent && !groups->room) {
		groups->overflowed = true;
		wanted = (struct total_group){ REST_NAME, ISOTOP_STATE_KNOWN, true };
		found = vector_search(&groups->listed, &wanted, compare_group);
	}
	return found ? *found : insert(groups, &wanted);
}

void total_groups_measure(struct total_groups *groups, int64_t now_ns, bool advances)
{
	int64_t elapsed_ns = now_ns - groups->interval_began_ns;

	if (!groups->interval_began_ns) {
		groups->interval_began_ns = now_ns;
		return;
	}
	if (elapsed_ns < RATE_SHORTEST_NS)
		return;
	for (size_t i = 0; i < groups->listed.count; i++) {
		struct total_group *group = total_groups_at(groups, i);

		for (enum usage usage = 0; usage < USAGES; usage++)
			group->rates[usage] =
				(double)(group->usage[usage] - group->baselines[usage]) /
				seconds_from_ns(elapsed_ns);
		if (advances)
			memcpy(group->baselines, group->usage, sizeof(group->usage));
	}
	groups->has_rates = true;
	if (advances)
		groups->interval_began_ns = now_ns;
}

void total_groups_make_room(struct total_groups *groups, int64_t now_ns)
{
	struct total_group **all = groups->listed.items;
	size_t kept = 0;

	for (size_t i = 0; i < groups->listed.count; i++) {
		if (!all[i]->used_ns)
			all[i]->used_ns = now_ns;
		if (all[i]->is_permanent || now_ns - all[i]->used_ns < UNUSED_NS) {
			all[kept++] = all[i];
			continue;
		}
		free(all[i]);
		groups->room++;
	}
	groups->listed.count = kept;
}

void total_groups_free(struct total_groups *groups)
{
	for (size_t i = 0; i < groups->listed.count; i++)
		free(total_groups_at(groups, i));
	vector_free(&groups->listed);
}
