/* libbpf fits a program to the running kernel and loads it. It has no part in running it. */
#include "bpf/load.h"

#include <bpf/libbpf.h>
#include <dlfcn.h>

#include "bpf/iterator.h"
#include "sys/file.h"
#include "sys/privilege.h"

#define LIBBPF "libbpf.so.1"
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

static const _Alignas(8) unsigned char tasks_object[] = {
#include "tasks.bytes.h"
};

static const _Alignas(8) unsigned char stamps_object[] = {
#include "stamps.bytes.h"
};

static const _Alignas(8) unsigned char files_object[] = {
#include "files.bytes.h"
};

static const struct {
	const void *bytes;
	size_t size;
} objects[] = {
	[PROGRAM_FILES] = { files_object, sizeof(files_object) },
	[PROGRAM_STAMPS] = { stamps_object, sizeof(stamps_object) },
	[PROGRAM_TASKS] = { tasks_object, sizeof(tasks_object) },
};

/* clang-format off */
#define EACH(FUNCTION) \
	FUNCTION(libbpf_set_print) \
	FUNCTION(bpf_object__open_mem) \
	FUNCTION(bpf_object__find_map_by_name) \
	FUNCTION(bpf_map__set_initial_value) \
	FUNCTION(bpf_object__load) \
	FUNCTION(bpf_object__next_program) \
	FUNCTION(bpf_program__fd) \
	FUNCTION(bpf_object__close)
/* clang-format on */

#define MEMBER(name) __typeof__(name) *(name);
#define FIND(name) complete &= (*(void **)&libbpf->name = dlsym(library, #name)) != NULL;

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

static int load_object(const struct libbpf *libbpf, enum program program, const void *constants,
		       size_t size)
{
	struct bpf_object *object =
		libbpf->bpf_object__open_mem(objects[program].bytes, objects[program].size, NULL);
	int result = 0;

	if (!object)
		return last_error();
	if (constants) {
		struct bpf_map *map = libbpf->bpf_object__find_map_by_name(object, ".rodata");

		result = map ? libbpf->bpf_map__set_initial_value(map, constants, size) : -ENOENT;
	}
	if (!result)
		result = libbpf->bpf_object__load(object);
	if (!result) {
		/* The copy keeps the program and its maps in the kernel. */
		result = fcntl(
			libbpf->bpf_program__fd(libbpf->bpf_object__next_program(object, NULL)),
			F_DUPFD_CLOEXEC, 0);
		result = result < 0 ? last_error() : result;
	}
	libbpf->bpf_object__close(object);
	return result;
}

int program_load(enum program program, const void *constants, size_t size, struct buffer *reason)
{
	struct libbpf libbpf;
	int result = check_requirements(reason);

	if (result)
		return result;

	void *hosts = dlopen(LIBBPF, RTLD_NOW | RTLD_NOLOAD);
	void *library = hosts ? hosts : dlopen(LIBBPF, RTLD_NOW | RTLD_NODELETE);

	if (library && find_functions(library, &libbpf)) {
		/* libbpf has one printer for the whole process. A host that uses it gets its own
		 * back. */
		libbpf_print_fn_t printer = libbpf.libbpf_set_print(NULL);

		result = load_object(&libbpf, program, constants, size);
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
