/* A host under a seccomp filter that kills on bpf(2), as systemd's `@system-service` does. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "support/frame_paths.h"

/* On every thread of the process. */
static void install_filter(uint32_t fate_of_bpf)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, fate_of_bpf),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	/* A thread that has just found no filter would go on to the call. */
	wait_until(other_threads_sleep());
	require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			&(struct sock_fprog){ COUNT_OF(code), code }) == 0);
}

static void expect_everything_without_bpf(struct isotop_collector *collector)
{
	refreshed(collector);

	struct isotop_snapshot *snapshot = settled(collector);
	const struct isotop_sampler *sampler = isotop_snapshot_sampler(snapshot);
	size_t self = index_of(snapshot, getpid());

	require(strcmp(sampler->frame_path, "cpuclock") == 0 &&
		strstr(sampler->frame_path_reason, "seccomp"));
	require(isotop_snapshot_command(snapshot, self)->command_state == ISOTOP_STATE_KNOWN);
	require(isotop_snapshot_open_files(snapshot, self)->reading.state == ISOTOP_STATE_KNOWN);
	collector_close(collector);
}

static void filter_first(struct child *self)
{
	install_filter(SECCOMP_RET_KILL_PROCESS);
	expect_everything_without_bpf(COLLECTOR("demand=all"));
}

static void filter_later(struct child *self)
{
	struct isotop_collector *collector = COLLECTOR("demand=all");

	/* A filter must not be added while programs are being loaded. */
	wait_until(strcmp(status_of(refreshed(collector), "life_events")->state, "pending") != 0);
	require(strcmp(isotop_snapshot_sampler(refreshed(collector))->frame_path, "bpf") == 0);
	install_filter(SECCOMP_RET_KILL_PROCESS);
	expect_everything_without_bpf(collector);
}

static void filter_before_the_first_sample(struct child *self)
{
	struct isotop_collector *collector = COLLECTOR("demand=all");

	install_filter(SECCOMP_RET_KILL_PROCESS);
	expect_everything_without_bpf(collector);
}

static void auto_leaves_bpf_alone_whenever_the_filter_comes(void **state)
{
	child_run(filter_first, NULL);
	child_run(filter_before_the_first_sample, NULL);
	child_run(filter_later, NULL);
}

static void insist(struct child *self)
{
	install_filter(SECCOMP_RET_ALLOW);

	struct isotop_collector *collector = COLLECTOR("frame_path=bpf");

	require(strcmp(isotop_snapshot_sampler(refreshed(collector))->frame_path, "bpf") == 0);
	collector_close(collector);
}

static void frame_path_bpf_trusts_the_filter(void **state)
{
	child_run(insist, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(auto_leaves_bpf_alone_whenever_the_filter_comes),
		TEST(frame_path_bpf_trusts_the_filter),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
