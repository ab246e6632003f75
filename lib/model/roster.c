#include "model/roster.h"

#include "os/clock.h"

static int compare_pids(const void *left, const void *right)
{
	const struct isotop_identity *a = left;
	const struct isotop_identity *b = right;

	return COMPARE(a->pid, b->pid);
}

static bool ascends(const struct roster *roster)
{
	int32_t previous = 0;

	for (size_t i = 0; i < roster->count; i++) {
		if (roster->identities[i].pid <= previous)
			return false;
		previous = roster->identities[i].pid;
	}
	return true;
}

int roster_new(const struct isotop_identity *identities, size_t count, int64_t began_ns,
	       struct roster **out)
{
	if (count > INT32_MAX / sizeof(*identities) || (count && !identities))
		return -EINVAL;

	struct roster *roster = malloc(sizeof(*roster) + count * sizeof(*identities));
	uint64_t began_ticks = clock_boot_ticks(began_ns);

	if (!roster)
		return -ENOMEM;
	atomic_init(&roster->references, 1);
	roster->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!clock_is_young(identities[i].start_ticks, began_ticks))
			roster->identities[roster->count++] = identities[i];
	}
	if (!ascends(roster)) {
		qsort(roster->identities, roster->count, sizeof(*identities), compare_pids);
		if (!ascends(roster)) {
			free(roster);
			return -EINVAL;
		}
	}
	*out = roster;
	return 0;
}

struct roster *roster_ref(struct roster *roster)
{
	if (roster)
		reference_take(&roster->references);
	return roster;
}

void roster_unref(struct roster *roster)
{
	if (roster && reference_drop(&roster->references))
		free(roster);
}

size_t roster_find_pid(const struct roster *roster, int32_t pid, size_t guess)
{
	if (!roster)
		return ISOTOP_NO_PROCESS;
	if (guess < roster->count && roster->identities[guess].pid == pid)
		return guess;

	const struct isotop_identity key = { .pid = pid };
	const struct isotop_identity *found =
		bsearch(&key, roster->identities, roster->count, sizeof(key), compare_pids);

	return found ? (size_t)(found - roster->identities) : ISOTOP_NO_PROCESS;
}

size_t roster_find(const struct roster *roster, int32_t pid, uint64_t start_ticks, size_t guess)
{
	size_t index = roster_find_pid(roster, pid, guess);

	if (index == ISOTOP_NO_PROCESS || roster->identities[index].start_ticks != start_ticks)
		return ISOTOP_NO_PROCESS;
	return index;
}

bool roster_has_news(const struct roster *roster, const struct roster *before)
{
	for (size_t i = 0, guess = 0; i < roster->count; i++) {
		const struct isotop_identity *now = &roster->identities[i];
		size_t index = roster_find(before, now->pid, now->start_ticks, guess);

		if (index == ISOTOP_NO_PROCESS ||
		    before->identities[index].name_hash != now->name_hash)
			return true;
		guess = index + 1;
	}
	return false;
}
