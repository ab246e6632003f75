#include "sources/process/users.h"

#include <pthread.h>

#include "os/user.h"

#define NAME_LIFE_NS (600 * NS_PER_SECOND)

struct users {
	pthread_mutex_t lock; /* Never held during a lookup. */
	struct map by_uid;
};

struct users *users_new(void)
{
	struct users *users = malloc(sizeof(*users));

	if (users)
		*users = (struct users){ PTHREAD_MUTEX_INITIALIZER, USER_CACHE };
	return users;
}

void users_free(struct users *users)
{
	user_cache_free(&users->by_uid);
	pthread_mutex_destroy(&users->lock);
	free(users);
}

enum isotop_state users_name(struct users *users, struct isotop_scan *scan, uint32_t uid,
			     const char **name)
{
	pthread_mutex_lock(&users->lock);

	const struct user *user = map_find(&users->by_uid, &uid);

	if ((!user || user->expires_ns <= isotop_now_ns()) &&
	    scan_enter_shared(scan, "the user database")) {
		pthread_mutex_unlock(&users->lock);

		struct user found = user_look_up(uid, NAME_LIFE_NS);

		isotop_scan_leave(scan);
		pthread_mutex_lock(&users->lock);
		/* Also after a cancellation, or a slow database would never deliver. */
		user = user_cache_store(&users->by_uid, uid, found);
	}

	const char *text = user ? user_text(user) : NULL;

	if (text)
		*name = scan_copy_string(scan, text);
	else if (user)
		isotop_scan_explain(scan, "the user database failed: %s", error_text(user->error));
	pthread_mutex_unlock(&users->lock);
	return text ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
}
