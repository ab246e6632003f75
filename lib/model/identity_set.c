#include "model/identity_set.h"

#include "os/clock.h"
#include "util/vector.h"

static bool ascends(const struct identity_set *set)
{
	int32_t previous = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (set->identities[i].pid <= previous)
			return false;
		previous = set->identities[i].pid;
	}
	return true;
}

int identity_set_new(const struct isotop_identity *identities, const uint64_t *cpu_ns, size_t count,
		     int64_t began_ns, struct identity_set **out)
{
	if (count > INT32_MAX / sizeof(*identities) || (count && !identities))
		return -EINVAL;

	struct identity_set *set = malloc(
		sizeof(*set) + count * (sizeof(*identities) + (cpu_ns ? sizeof(*cpu_ns) : 0)));
	uint64_t began_ticks = clock_boot_ticks(began_ns);

	if (!set)
		return -ENOMEM;
	atomic_init(&set->references, 1);
	set->count = 0;
	set->began_ns = began_ns;
	set->cpu_ns = cpu_ns ? (uint64_t *)&set->identities[count] : NULL;
	for (size_t i = 0; i < count; i++) {
		if (clock_is_young(identities[i].start_ticks, began_ticks))
			continue;
		if (cpu_ns)
			set->cpu_ns[set->count] = cpu_ns[i];
		set->identities[set->count++] = identities[i];
	}
	if (!ascends(set)) {
		set->cpu_ns = NULL;
		qsort(set->identities, set->count, sizeof(*identities), compare_ids);
		if (!ascends(set)) {
			free(set);
			return -EINVAL;
		}
	}
	*out = set;
	return 0;
}

struct identity_set *identity_set_ref(struct identity_set *set)
{
	if (set)
		reference_take(&set->references);
	return set;
}

void identity_set_unref(struct identity_set *set)
{
	if (set && reference_drop(&set->references))
		free(set);
}

size_t identity_set_search(const struct identity_set *set, int32_t pid)
{
	const struct isotop_identity key = { .pid = pid };
	const struct isotop_identity *found =
		bsearch(&key, set->identities, set->count, sizeof(key), compare_ids);

	return found ? (size_t)(found - set->identities) : ISOTOP_NO_PROCESS;
}

bool identity_set_has_news(const struct identity_set *set, const struct identity_set *before)
{
	for (size_t i = 0, guess = 0; i < set->count; i++) {
		const struct isotop_identity *now = &set->identities[i];
		size_t index = identity_set_find(before, now->pid, now->start_ticks, guess);

		if (index == ISOTOP_NO_PROCESS ||
		    before->identities[index].name_hash != now->name_hash)
			return true;
		guess = index + 1;
	}
	return false;
}
