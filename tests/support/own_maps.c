#include "support/own_maps.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "bpf/programs/hook_records.h"
#include "support/support.h"

#define NO_SUCH_PID 4194303

struct feature own_map(const char *name)
{
	for (int fd = 0; fd < 1024; fd++) {
		struct bpf_map_info info = { 0 };
		union bpf_attr request;

		memset(&request, 0, sizeof(request));
		request.info.bpf_fd = (uint32_t)fd;
		request.info.info_len = sizeof(info);
		request.info.info = (uintptr_t)&info;
		if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)) == 0 &&
		    strcmp(info.name, name) == 0)
			return (struct feature){ .maps = { fd } };
	}
	test_stop(name, __FILE__, __LINE__);
}

void own_map_fill(const char *name, size_t value_size)
{
	const struct hook_identity process = { 1, NO_SUCH_PID };
	const struct feature map = own_map(name);
	struct hook_key key = { 1, NO_SUCH_PID };
	char value[64] = { 0 };

	require(value_size <= sizeof(value));
	memcpy(value + value_size - sizeof(process), &process, sizeof(process));
	/* Memory for new entries can run out for a moment. */
	for (int error = 0; error != -E2BIG; key.start_ns++) {
		error = feature_map_write(&map, 0, &key, value);
		require(!error || error == -E2BIG || error == -ENOMEM);
	}
}
