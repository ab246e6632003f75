#include "os/privilege.h"

#include <stdio.h>
#include <sys/prctl.h>

#include "util/text.h"

void capability_advise(const char *names, struct buffer *reason)
{
	size_t lacking = 0;
	size_t length;

	for (const char *item; (item = text_list_item(&names, &length));) {
		char name[48];

		snprintf(name, sizeof(name), "%.*s", (int)length, item);
		if (!capability_held(name))
			buffer_format(reason, "%s%s", lacking++ ? " and " : "needs ", name);
	}
	if (!lacking)
		buffer_add(reason, "no capability is lacking, so look for a security module, "
				   "a user namespace or a read that failed");
}

bool seccomp_filters_thread(void)
{
	int mode = prctl(PR_GET_SECCOMP);

	/* A kernel without seccomp gives EINVAL. Any other error is the work of a filter. */
	return mode > 0 || (mode < 0 && errno != EINVAL);
}
