/* libbpf fits a program to the running kernel and loads it. It has no part in running it. */
#include "bpf/load.h"

#include <bpf/libbpf.h>

#include "bpf/iterator.h"
#include "bpf/programs/records.h"
#include "os/file.h"
#include "os/library.h"
#include "os/privilege.h"

#define LIBBPF "libbpf.so.1"
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define FINGERPRINTS (1U << PROGRAM_FILE_FINGERPRINTS | 1U << PROGRAM_SURROUNDING_FINGERPRINTS)

static const _Alignas(8) unsigned char with_fingerprints[] = {
#include "with_fingerprints.bytes.h"
};

/*
 * The fingerprints call a function that Linux 6.1 lacks. libbpf looks for it in every module even
 * if they are not to be loaded, and an older one then fails without CAP_SYS_ADMIN.
 */
static const _Alignas(8) unsigned char without_fingerprints[] = {
#include "without_fingerprints.bytes.h"
};

static const char *const names[PROGRAM_COUNT] = {
	[PROGRAM_TASKS] = "isotop_tasks",
	[PROGRAM_FILES] = "isotop_files",
	[PROGRAM_FILE_FINGERPRINTS] = "isotop_file_fingerprints",
	[PROGRAM_SURROUNDING_FINGERPRINTS] = "isotop_surrounding_fingerprints",
};

/* clang-format off */
#define EACH(FUNCTION) \
	FUNCTION(libbpf_set_print) \
	FUNCTION(bpf_object__open_mem) \
	FUNCTION(bpf_object__find_map_by_name) \
	FUNCTION(bpf_map__set_initial_value) \
	FUNCTION(bpf_object__load) \
	FUNCTION(bpf_map__set_autocreate) \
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
static int try_the_kernel(void)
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

	CLEANUP(close_fd) int fd = bpf_request(BPF_PROG_LOAD, &request, sizeof(request));

	return LEAST(fd, 0);
}

/* The capabilities come first, as a seccomp filter may kill a service that calls bpf(2). */
static int check_requirements(struct buffer *reason)
{
	if (!capability_held("CAP_SYS_ADMIN") &&
	    !(capability_held("CAP_BPF") && capability_held("CAP_PERFMON"))) {
		buffer_add(reason, "BPF ");
		capability_advise("CAP_BPF CAP_PERFMON", reason);
		return -EPERM;
	}
	if (access(KERNEL_TYPES, R_OK) < 0) {
		buffer_add(reason, "BPF needs the kernel's types in " KERNEL_TYPES);
		return -EOPNOTSUPP;
	}

	int error = try_the_kernel();

	if (error_is_refusal(error))
		buffer_add(reason, "the kernel refuses BPF: look for a user namespace, "
				   "a seccomp filter or a security module");
	else if (error)
		buffer_format(reason, "this kernel cannot run BPF iterators: %s",
			      error_text(error));
	return error;
}

static int choose(const struct libbpf *libbpf, struct bpf_object *object, unsigned wanted,
		  int64_t max_idle_ns)
{
	const struct task_settings settings = { max_idle_ns };
	struct bpf_map *constants = libbpf->bpf_object__find_map_by_name(object, ".rodata");
	struct bpf_map *memories = libbpf->bpf_object__find_map_by_name(object, "memories");

	if (!constants || !memories)
		return -ENOENT;
	for (enum program program = 0; program < PROGRAM_COUNT; program++) {
		struct bpf_program *found =
			libbpf->bpf_object__find_program_by_name(object, names[program]);

		if (found)
			libbpf->bpf_program__set_autoload(found, wanted & 1U << program);
	}
	libbpf->bpf_map__set_autocreate(memories, wanted & 1U << PROGRAM_TASKS);
	return libbpf->bpf_map__set_initial_value(constants, &settings, sizeof(settings));
}

/* Each of `fds` that is wanted gets a descriptor, or a negative errno. */
static int load_object(const struct libbpf *libbpf, unsigned wanted, int64_t max_idle_ns, int *fds)
{
	struct bpf_object *object =
		wanted & FINGERPRINTS ?
			libbpf->bpf_object__open_mem(with_fingerprints, sizeof(with_fingerprints),
						     NULL) :
			libbpf->bpf_object__open_mem(without_fingerprints,
						     sizeof(without_fingerprints), NULL);

	if (!object)
		return last_error();

	int error = choose(libbpf, object, wanted, max_idle_ns);

	if (!error)
		error = libbpf->bpf_object__load(object);
	for (enum program program = 0; !error && program < PROGRAM_COUNT; program++) {
		if (!(wanted & 1U << program))
			continue;

		/* The copy keeps the program and its maps in the kernel. */
		int fd = fcntl(libbpf->bpf_program__fd(libbpf->bpf_object__find_program_by_name(
				       object, names[program])),
			       F_DUPFD_CLOEXEC, 0);

		fds[program] = fd < 0 ? last_error() : fd;
	}
	libbpf->bpf_object__close(object);
	return error;
}

static int load_with_spares(const struct libbpf *libbpf, enum program program, int64_t max_idle_ns,
			    struct spare_programs *spares)
{
	unsigned extra = spares ? spares->wanted & ~(1U << program) : 0;
	int fds[PROGRAM_COUNT];
	int error;

	/* One that does not load fails them all: try without the fingerprints, and then alone. */
	while ((error = load_object(libbpf, extra | 1U << program, max_idle_ns, fds)) && extra)
		extra = extra & FINGERPRINTS ? extra & ~FINGERPRINTS : 0;
	for (enum program spare = 0; !error && spare < PROGRAM_COUNT; spare++) {
		if (extra & 1U << spare)
			atomic_store(&spares->fds[spare], fds[spare]);
	}
	return error ? error : fds[program];
}

int program_load(enum program program, int64_t max_idle_ns, struct spare_programs *spares,
		 struct buffer *reason)
{
	struct libbpf libbpf;
	int result = check_requirements(reason);

	if (result)
		return result;

	void *hosts = dlopen(LIBBPF, RTLD_NOW | RTLD_NOLOAD);
	void *library = hosts ? hosts : dlopen(LIBBPF, RTLD_NOW | RTLD_NODELETE);

	if (library && find_functions(library, &libbpf)) {
		/* libbpf has one printer for the whole process. A host gets its own back. */
		libbpf_print_fn_t printer = libbpf.libbpf_set_print(NULL);

		result = load_with_spares(&libbpf, program, max_idle_ns, spares);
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
