/* What lib/os does by itself, because a C library or a kernel may not. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "os/file.h"
#include "os/privilege.h"
#include "support/support.h"

/* The lower half of the third argument. */
#define FLAGS_AT \
	(offsetof(struct seccomp_data, args[2]) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0))

/* A filter and a set of capabilities belong to a thread, and end with it. */
static void on_another_thread(void *(*run)(void *), void *result)
{
	pthread_t thread;

	assert_ok(pthread_create(&thread, NULL, run, result));
	assert_ok(pthread_join(thread, NULL));
}

struct under_gvisor {
	const char *path;
	int plain_error;
	int error;
	struct statx status;
};

static void *stat_as_under_gvisor(void *data)
{
	struct under_gvisor *result = data;
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_statx, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, FLAGS_AT),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, AT_NO_AUTOMOUNT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(rules), rules };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
	if (syscall(SYS_statx, AT_FDCWD, result->path, AT_NO_AUTOMOUNT, 0, &result->status) < 0)
		result->plain_error = errno;
	result->error = file_status(AT_FDCWD, result->path, STATX_SIZE, &result->status);
	return NULL;
}

static void status_is_read_where_no_automount_is_refused(void **state)
{
	struct under_gvisor result = { scratch_path("seven") };

	scratch_write("seven", "1234567");
	on_another_thread(stat_as_under_gvisor, &result);
	assert_int_equal(result.plain_error, EINVAL);
	assert_ok(result.error);
	assert_int_equal(result.status.stx_size, 7);
	assert_int_equal(file_status(AT_FDCWD, scratch_path("absent"), STATX_SIZE, &result.status),
			 -ENOENT);
}

/* Takes each capability out of the effective set in turn, and counts the wrong answers. */
static void *compare_with_libcap(void *data)
{
	int *wrong = data;
	cap_t held = cap_get_proc();

	for (cap_value_t number = 0; number <= CAP_CHECKPOINT_RESTORE; number++) {
		char *name = cap_to_name(number);
		cap_flag_value_t flag = CAP_CLEAR;

		cap_get_flag(held, number, CAP_EFFECTIVE, &flag);
		*wrong += capability_held(name) != (flag == CAP_SET);
		cap_set_flag(held, CAP_EFFECTIVE, 1, &number, CAP_CLEAR);
		*wrong += cap_set_proc(held) < 0 || capability_held(name);
		cap_free(name);
	}
	cap_free(held);
	return NULL;
}

static void capabilities_have_the_names_that_libcap_gives(void **state)
{
	int wrong = 0;

	on_another_thread(compare_with_libcap, &wrong);
	assert_int_equal(wrong, 0);
	assert_true(capability_held("CAP_SYS_ADMIN"));
	assert_false(capability_held("CAP_NO_SUCH_THING"));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(status_is_read_where_no_automount_is_refused),
		TEST(capabilities_have_the_names_that_libcap_gives),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
