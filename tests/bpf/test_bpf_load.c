/* BPF with no more privilege than the docs ask for. */
#include "bpf/feature.h"
#include "os/file.h"
#include "support/holding.h"

#define NOBODY 65534
#define ADVISED "cap_bpf,cap_perfmon=ep"

/* A bit for each. */
static unsigned programs_that_load(void)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	unsigned loaded = 0;

	for (enum feature_id id = 0; id < FEATURE_COUNT; id++) {
		struct feature *feature;

		if (feature_open(&(struct feature_loader){ 0 }, id, 0, &feature, &reason) == 0)
			loaded |= FEATURE_BIT(id);
		feature_free(feature);
	}
	return loaded;
}

static void load_with_least_privilege(struct child *self)
{
	unsigned as_root = programs_that_load();

	child_become_with(NOBODY, ADVISED);
	require(as_root & FEATURE_BIT(FEATURE_TASKS) && as_root & FEATURE_BIT(FEATURE_FILES));
	require(as_root & FEATURE_BIT(FEATURE_LIFE_HOOKS));
	require(programs_that_load() == as_root);
	require(process_of(sample(COLLECTOR("frame_path=bpf")), getpid())->uid == NOBODY);
}

static void cap_bpf_and_cap_perfmon_load_all_that_root_does(void **state)
{
	child_run(load_with_least_privilege, NULL);
}

static void hold_a_lock(struct child *self)
{
	open_as(50, self->argument, O_RDWR);
	require(fcntl(50, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0);
}

static void look_for_locks(struct child *self)
{
	child_become_with(NOBODY, ADVISED);

	const struct isotop_source_status *status =
		status_of(refreshed(COLLECTOR("without=all", "demand=file_locks")), "file_locks");

	require(strstr(status->reason, "cannot examine") &&
		strstr(status->reason, "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"));
}

static void what_bpf_cannot_tell_names_the_capabilities_for_proc(void **state)
{
	child_start(hold_a_lock, (void *)scratch_path("locked"));
	child_run(look_for_locks, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(cap_bpf_and_cap_perfmon_load_all_that_root_does),
		TEST(what_bpf_cannot_tell_names_the_capabilities_for_proc),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
