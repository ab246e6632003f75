#include "os/privilege.h"

#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "util/text.h"

bool capability_held(const char *name)
{
	cap_t held = cap_get_proc();
	cap_flag_value_t flag = CAP_CLEAR;
	cap_value_t value;

	if (held && cap_from_name(name, &value) == 0)
		cap_get_flag(held, value, CAP_EFFECTIVE, &flag);
	cap_free(held);
	return flag == CAP_SET;
}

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
