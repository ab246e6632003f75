/* The user database, and a cache of its answers. */
#pragma once

#include "util/map.h"

struct user {
	char *name; /* From malloc. NULL with no error means that there is no such user. */
	int error;
	int64_t expires_ns;
	char number[sizeof("4294967295")];
};

/* It has no lock of its own. */
#define USER_CACHE MAP(uint32_t, struct user)

/* This can block without limit. A name expires after `life_ns`, any other answer in a minute. */
struct user user_look_up(uint32_t uid, int64_t life_ns);

/* Takes over the name. A known name outlasts a failure of the database. NULL without memory. */
const struct user *user_cache_store(struct map *cache, uint32_t uid, struct user found);
void user_cache_free(struct map *cache);

/* The number stands for a uid with no name, as in ps. NULL if the database has failed. */
static inline const char *user_text(const struct user *user)
{
	if (user->name)
		return user->name;
	return user->error ? NULL : user->number;
}
