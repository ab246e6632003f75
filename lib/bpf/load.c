/* libbpf fits a program to the running kernel and loads it. It has no part in running it. */
#include "bpf/load.h"

#include <stdio.h>

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "bpf/type_excerpt.h"
#include "os/file.h"
#include "os/library.h"
#include "os/privilege.h"

#define LIBBPF "libbpf.so.1"

/* clang-format off */
#define EACH(FUNCTION) \
	FUNCTION(libbpf_set_print) \
	FUNCTION(bpf_object__open_mem) \
	FUNCTION(bpf_object__btf) \
	FUNCTION(btf__raw_data) \
	FUNCTION(bpf_object__find_map_by_name) \
	FUNCTION(bpf_object__next_map) \
	FUNCTION(bpf_map__is_internal) \
	FUNCTION(bpf_map__fd) \
	FUNCTION(bpf_map__set_initial_value) \
	FUNCTION(bpf_object__next_program) \
	FUNCTION(bpf_object__load) \
	FUNCTION(bpf_map__set_autocreate) \
	FUNCTION(bpf_map__set_max_entries) \
	FUNCTION(bpf_object__find_program_by_name) \
	FUNCTION(bpf_program__set_autoload) \
	FUNCTION(bpf_program__fd) \
	FUNCTION(bpf_object__close)
/* clang-format on */

#define MEMBER(name) __typeof__(name) *(name);
#define FIND(name) complete &= library_find(library, #name, &libbpf->name);

struct libbpf {
	EACH(MEMBER)
};

static bool find_functions(void *library, struct libbpf *libbpf)
{
	bool complete = true;

	EACH(FIND)
	return complete;
}

/*
 * Load a program of three instructions that needs the same privilege as ours, and Linux 5.11.
 * Without both, libbpf would raise the host's limit on locked memory before it failed.
 */
static int try_the_kernel(const struct feature *probe)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_task_btf },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	request.insns = (uintptr_t)code;
	request.insn_cnt = COUNT_OF(code);
	request.license = (uintptr_t) "Dual MIT/GPL";

	CLEANUP(close_fd) int fd = feature_request(probe, BPF_PROG_LOAD, &request, sizeof(request));

	return LEAST(fd, 0);
}

static int check_requirements(bool ignores_seccomp, struct buffer *reason)
{
	const struct feature probe = { .ignores_seccomp = ignores_seccomp };

	if (!capability_held("CAP_SYS_ADMIN") &&
	    !(capability_held("CAP_BPF") && capability_held("CAP_PERFMON"))) {
		buffer_add(reason, "BPF ");
		capability_advise("CAP_BPF CAP_PERFMON", reason);
		return -EPERM;
	}
	if (feature_is_barred(&probe)) {
		buffer_add(reason, feature_barred_reason);
		return -EPERM;
	}
	if (access(KERNEL_TYPES, R_OK) < 0) {
		buffer_add(reason, "BPF needs the kernel's types in " KERNEL_TYPES);
		return -EOPNOTSUPP;
	}

	int error = try_the_kernel(&probe);

	if (error_is_refusal(error))
		buffer_add(reason, "the kernel refuses BPF: look for a user namespace, "
				   "a seccomp filter or a security module");
	else if (error)
		buffer_format(reason, "this kernel cannot run BPF iterators: %s",
			      error_text(error));
	return error;
}

/* The set of features whose programs are in an object. */
static unsigned features_in(const struct libbpf *libbpf, const struct bpf_object *object)
{
	unsigned held = 0;

	for (enum feature_id id = 0; id < FEATURE_COUNT; id++) {
		const char *name = feature_declarations[id].programs[0].name;

		if (name && libbpf->bpf_object__find_program_by_name(object, name))
			held |= FEATURE_BIT(id);
	}
	return held;
}

/*
 * Open an object again, to be fitted to an excerpt of the kernel's types. Returns the excerpt's
 * descriptor, which must outlast the load. After an error the object stays as it was.
 */
static int reopen_with_excerpt(const struct libbpf *libbpf, const struct embedded_object *embedded,
			       struct bpf_object **object)
{
	uint32_t shifts[TYPE_SHIFT_COUNT] = { 0 };
	uint32_t size;
	const void *types = libbpf->btf__raw_data(libbpf->bpf_object__btf(*object), &size);
	int excerpt = types ? type_excerpt_open(types, size, shifts) : -ENOMEM;
	char path[48];
	const struct bpf_object_open_opts options = { .sz = sizeof(options),
						      .btf_custom_path = path };

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", excerpt);

	struct bpf_object *again =
		excerpt >= 0 && access(path, R_OK) == 0 ?
			libbpf->bpf_object__open_mem(embedded->bytes, embedded->size, &options) :
			NULL;

	if (!again)
		return excerpt;

	struct bpf_map *table = libbpf->bpf_object__find_map_by_name(again, TYPE_SHIFT_SECTION);
	bool is_ready =
		!table || libbpf->bpf_map__set_initial_value(table, shifts, sizeof(shifts)) == 0;

	libbpf->bpf_object__close(is_ready ? *object : again);
	if (is_ready)
		*object = again;
	return excerpt;
}

/*
 * Open the first object that holds all of `wanted`. `older` gets what the object before holds, and
 * `excerpt` the result of reopen_with_excerpt().
 */
static int open_object(const struct libbpf *libbpf, unsigned wanted, struct bpf_object **out,
		       unsigned *older, int *excerpt)
{
	*older = 0;
	for (const struct embedded_object *next = embedded_objects; next->bytes; next++) {
		*out = libbpf->bpf_object__open_mem(next->bytes, next->size, NULL);
		if (!*out)
			return last_error();

		unsigned held = features_in(libbpf, *out);

		if (!(wanted & ~held)) {
			*excerpt = reopen_with_excerpt(libbpf, next, out);
			return 0;
		}
		*older = held;
		libbpf->bpf_object__close(*out);
	}
	return -ENOENT;
}

/* The internal maps hold the global variables of every feature in the object. */
static void deselect_all(const struct libbpf *libbpf, struct bpf_object *object)
{
	for (struct bpf_program *program = NULL;
	     (program = libbpf->bpf_object__next_program(object, program));)
		libbpf->bpf_program__set_autoload(program, false);
	for (struct bpf_map *map = NULL; (map = libbpf->bpf_object__next_map(object, map));)
		libbpf->bpf_map__set_autocreate(map, libbpf->bpf_map__is_internal(map));
}

static int select_feature(const struct libbpf *libbpf, struct bpf_object *object,
			  const struct feature_declaration *declared, const uint32_t *capacities)
{
	for (size_t i = 0; i < MAX_FEATURE_PROGRAMS && declared->programs[i].name; i++) {
		struct bpf_program *program = libbpf->bpf_object__find_program_by_name(
			object, declared->programs[i].name);

		if (!program)
			return -ENOENT;
		libbpf->bpf_program__set_autoload(program, true);
	}
	for (size_t i = 0; i < MAX_FEATURE_MAPS && declared->maps[i].name; i++) {
		struct bpf_map *map =
			libbpf->bpf_object__find_map_by_name(object, declared->maps[i].name);

		if (!map)
			return -ENOENT;
		libbpf->bpf_map__set_autocreate(map, true);
		if (capacities[i])
			libbpf->bpf_map__set_max_entries(map, capacities[i]);
	}
	return 0;
}

static int copy_fd(int fd, int *copy)
{
	*copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return *copy < 0 ? last_error() : 0;
}

/* The copies keep the programs and their maps in the kernel after the object is closed. */
static int copy_descriptors(const struct libbpf *libbpf, const struct bpf_object *object,
			    struct feature *feature)
{
	const struct feature_declaration *declared = feature->declaration;
	int error = 0;

	for (size_t i = 0; !error && i < MAX_FEATURE_PROGRAMS && declared->programs[i].name; i++)
		error = copy_fd(libbpf->bpf_program__fd(libbpf->bpf_object__find_program_by_name(
					object, declared->programs[i].name)),
				&feature->programs[i]);
	for (size_t i = 0; !error && i < MAX_FEATURE_MAPS && declared->maps[i].name; i++) {
		if (!declared->maps[i].kernel_only)
			error = copy_fd(libbpf->bpf_map__fd(libbpf->bpf_object__find_map_by_name(
						object, declared->maps[i].name)),
					&feature->maps[i]);
	}
	return error;
}

/* Load all of the set `wanted`, or none. `older` is as for open_object(). */
static int load_set(const struct libbpf *libbpf, unsigned wanted,
		    const struct load_settings *settings, struct feature **loaded, unsigned *older)
{
	struct bpf_object *object;
	CLEANUP(close_fd) int excerpt = -1;
	int error = open_object(libbpf, wanted, &object, older, &excerpt);

	if (error)
		return error;
	deselect_all(libbpf, object);
	for (enum feature_id id = 0; !error && id < FEATURE_COUNT; id++) {
		if (wanted & FEATURE_BIT(id))
			error = select_feature(libbpf, object, &feature_declarations[id],
					       settings->capacities);
	}
	if (!error)
		error = libbpf->bpf_object__load(object);
	for (enum feature_id id = 0; !error && id < FEATURE_COUNT; id++) {
		if (!(wanted & FEATURE_BIT(id)))
			continue;
		loaded[id] = feature_new(id, settings->ignores_seccomp);
		error = loaded[id] ? copy_descriptors(libbpf, object, loaded[id]) : -ENOMEM;
	}
	for (enum feature_id id = 0; error && id < FEATURE_COUNT; id++) {
		feature_free(loaded[id]);
		loaded[id] = NULL;
	}
	libbpf->bpf_object__close(object);
	return error;
}

/* One program that does not load fails all: leave out the features for the newest Linux in turn. */
static int load_what_loads(const struct libbpf *libbpf, enum feature_id id, unsigned ahead,
			   const struct load_settings *settings, struct feature **loaded)
{
	unsigned older;
	int error;

	ahead &= ~FEATURE_BIT(id);
	while ((error = load_set(libbpf, ahead | FEATURE_BIT(id), settings, loaded, &older)) &&
	       ahead)
		ahead = ahead & ~older ? ahead & older : 0;
	return error;
}

int features_load(enum feature_id id, unsigned ahead, const struct load_settings *settings,
		  struct feature *loaded[FEATURE_COUNT], struct buffer *reason)
{
	struct libbpf libbpf;
	int result = check_requirements(settings->ignores_seccomp, reason);

	if (result)
		return result;

	void *hosts = dlopen(LIBBPF, RTLD_NOW | RTLD_NOLOAD);
	void *library = hosts ? hosts : dlopen(LIBBPF, RTLD_NOW | RTLD_NODELETE);

	if (library && find_functions(library, &libbpf)) {
		/* libbpf has one printer for the whole process. A host gets its own back. */
		libbpf_print_fn_t printer = libbpf.libbpf_set_print(NULL);

		result = load_what_loads(&libbpf, id, ahead, settings, loaded);
		if (hosts && printer)
			libbpf.libbpf_set_print(printer);
		if (result < 0)
			buffer_format(reason, "the BPF program does not load on this kernel: %s",
				      error_text(result));
	} else {
		buffer_add(reason, "BPF needs " LIBBPF ", which cannot be opened");
		result = -EOPNOTSUPP;
	}
	if (library)
		dlclose(library);
	return result;
}
