/* BPF with no more privilege than the docs ask for, and under the host's limits. */
#include <linux/bpf.h>
#include <sys/resource.h>

#include "bpf/feature.h"
#include "bpf/programs/records.h"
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

/* If the verifier refused one of them, the loader would take the slower forms in silence. */
static void all_passes_load_with_direct_reads_where_the_kernel_has_those(void **state)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	struct feature_loader loader = { 0 };
	struct feature *tasks;
	unsigned passes = FEATURE_BIT(FEATURE_LIFE_HOOKS) - 1;
	bool has_direct_reads = programs_that_load() & FEATURE_BIT(FEATURE_DIRECT_READS);

	assert_int_equal(feature_open(&loader, FEATURE_TASKS, passes, &tasks, &reason), 0);
	assert_non_null(loader.waiting[FEATURE_FILES]);
	assert_int_equal(loader.waiting[FEATURE_DIRECT_READS] != NULL, has_direct_reads);
	feature_free(tasks);
	feature_loader_free(&loader);
}

static void ask_about(const struct feature *feature, int fd, void *info, uint32_t size)
{
	union bpf_attr request = { .info = { (uint32_t)fd, size, (uintptr_t)info } };

	require(feature_request(feature, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request.info)) ==
		0);
}

/* Whether the task program has a table of shifts that is not all zero. */
static bool tasks_are_fitted_to_an_excerpt(void)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	struct feature_loader loader = { 0 };
	struct feature *tasks;
	uint32_t ids[16];
	uint32_t shifts[TYPE_SHIFT_COUNT] = { 0 };
	struct bpf_prog_info program = { .nr_map_ids = COUNT_OF(ids), .map_ids = (uintptr_t)ids };

	require(feature_open(&loader, FEATURE_TASKS, FEATURE_BIT(FEATURE_DIRECT_READS), &tasks,
			     &reason) == 0);
	ask_about(tasks, tasks->programs[0], &program, sizeof(program));
	for (size_t i = 0; i < LEAST(program.nr_map_ids, COUNT_OF(ids)); i++) {
		CLEANUP(close_fd)
		int fd = feature_request(tasks, BPF_MAP_GET_FD_BY_ID, &ids[i], sizeof(ids[i]));
		struct bpf_map_info map = { 0 };

		ask_about(tasks, fd, &map, sizeof(map));
		if (strcmp(map.name, TYPE_SHIFT_SECTION) == 0)
			require(feature_map_read(&(struct feature){ .maps = { fd } }, 0,
						 &(uint32_t){ 0 }, shifts) == 0);
	}
	feature_free(tasks);
	feature_loader_free(&loader);
	return shifts[1] != 0;
}

/* The excerpt of the kernel's types is a file, and a write past the limit would kill the host. */
static void load_with_no_room_for_files(struct child *self)
{
	unsigned with_excerpt = programs_that_load();

	require(tasks_are_fitted_to_an_excerpt() ==
		((with_excerpt & FEATURE_BIT(FEATURE_DIRECT_READS)) != 0));
	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) == 0);
	require(programs_that_load() == with_excerpt && !tasks_are_fitted_to_an_excerpt());
	require(process_of(sample(COLLECTOR("frame_path=bpf")), getpid())->ppid == getppid());
}

static void the_same_loads_where_no_file_can_be_written(void **state)
{
	child_run(load_with_no_room_for_files, NULL);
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
		TEST(all_passes_load_with_direct_reads_where_the_kernel_has_those),
		TEST(the_same_loads_where_no_file_can_be_written),
		TEST(what_bpf_cannot_tell_names_the_capabilities_for_proc),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
