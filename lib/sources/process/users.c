#include "sources/process/users.h"

#include <pthread.h>
#include <stdio.h>

#include "os/user.h"
#include "util/map.h"

#define MOST_USERS 16384
#define NAME_LIFE_NS (600 * NS_PER_SECOND)
#define FAILURE_LIFE_NS (60 * NS_PER_SECOND)

struct user {
	char *name;
	int error; /* With no name, 0 means that there is no such user. */
	int64_t expires_ns;
};

struct users {
	pthread_mutex_t lock; /* Never held during a lookup. */
	struct map by_uid;
};

struct users *users_new(void)
{
	struct users *users = malloc(sizeof(*users));

	if (users)
		*users = (struct users){ PTHREAD_MUTEX_INITIALIZER, MAP(uint32_t, struct user) };
	return users;
}

static void forget_all(struct users *users)
{
	size_t position = 0;

	for (struct user *user; (user = map_next(&users->by_uid, &position, NULL));)
		free(user->name);
	map_free(&users->by_uid);
}

void users_free(struct users *users)
{
	forget_all(users);
	pthread_mutex_destroy(&users->lock);
	free(users);
}

/* Takes over the name. One that is known outlasts a failure of the database. */
static void remember(struct users *users, uint32_t uid, struct user found)
{
	if (users->by_uid.count >= MOST_USERS)
		forget_all(users);

	struct user *user = map_insert(&users->by_uid, &uid);

	if (!user) {
		free(found.name);
		return;
	}
	/* That we ran out of something says nothing about the database: ask again next time. */
	if (!error_is_exhaustion(found.error))
		found.expires_ns = isotop_now_ns() + (found.name ? NAME_LIFE_NS : FAILURE_LIFE_NS);
	if (found.error)
		found.name = user->name;
	else
		free(user->name);
	*user = found;
}

enum isotop_state users_name(struct users *users, struct isotop_scan *scan, uint32_t uid,
			     const char **name)
{
	enum isotop_state state = ISOTOP_STATE_UNREADABLE;

	pthread_mutex_lock(&users->lock);

	const struct user *user = map_find(&users->by_uid, &uid);

	if ((!user || user->expires_ns <= isotop_now_ns()) &&
	    scan_enter_shared(scan, "the user database")) {
		struct user found = { 0 };

		pthread_mutex_unlock(&users->lock);
		found.error = user_look_up(uid, &found.name);
		isotop_scan_leave(scan);
		pthread_mutex_lock(&users->lock);
		/* Also after a cancellation, or a slow database would never deliver. */
		remember(users, uid, found);
		user = map_find(&users->by_uid, &uid);
	}
	if (user && user->name) {
		*name = isotop_scan_string(scan, user->name, strlen(user->name));
		state = ISOTOP_STATE_KNOWN;
	} else if (user && user->error) {
		isotop_scan_explain(scan, "the user database failed: %s", error_text(user->error));
	} else if (user) {
		char number[sizeof("4294967295")];
		int length = snprintf(number, sizeof(number), "%u", uid);

		*name = isotop_scan_string(scan, number, (size_t)length);
		state = ISOTOP_STATE_KNOWN;
	}
	pthread_mutex_unlock(&users->lock);
	return state;
}
