#include "os/user.h"

#include <pwd.h>

#include "util/buffer.h"

#define MOST_RECORD_BYTES ((size_t)1 << 20)

int user_look_up(uint32_t uid, char **name)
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
