#include "os/user.h"

#include <pwd.h>
#include <stdio.h>

#include "os/clock.h"
#include "os/file.h"
#include "util/buffer.h"

#define MOST_USERS 16384
#define NAMELESS_LIFE_NS (60 * NS_PER_SECOND)
#define MOST_RECORD_BYTES ((size_t)1 << 20)

static int read_name(uint32_t uid, char **name)
{
	CLEANUP(buffer_free) struct buffer strings = { 0 };
	struct passwd record;
	struct passwd *found = NULL;
	int error = ERANGE;

	for (size_t size = 1024; error == ERANGE && size <= MOST_RECORD_BYTES; size *= 4) {
		if (!buffer_reserve(&strings, size))
			return -ENOMEM;
		error = getpwuid_r(uid, &record, strings.text, size, &found);
	}
	/* Some databases say "no such user" with one of these. */
	if (error || !found)
		return error == ENOENT || error == ESRCH ? 0 : -error;
	*name = strdup(found->pw_name);
	return *name ? 0 : -ENOMEM;
}

struct user user_look_up(uint32_t uid, int64_t life_ns)
{
	struct user user = { 0 };

	user.error = read_name(uid, &user.name);
	snprintf(user.number, sizeof(user.number), "%u", uid);
	/* That we ran out of something says nothing about the database: ask again next time. */
	if (!error_is_exhaustion(user.error))
		user.expires_ns = isotop_now_ns() + (user.name ? life_ns : NAMELESS_LIFE_NS);
	return user;
}

const struct user *user_cache_store(struct map *cache, uint32_t uid, struct user found)
{
	if (cache->count >= MOST_USERS)
		user_cache_free(cache);

	struct user *user = map_insert(cache, &uid);

	if (!user) {
		free(found.name);
		return NULL;
	}
	if (found.error)
		found.name = user->name;
	else
		free(user->name);
	*user = found;
	return user;
}

void user_cache_free(struct map *cache)
{
	size_t position = 0;

	for (struct user *user; (user = map_next(cache, &position, NULL));)
		free(user->name);
	map_free(cache);
}
