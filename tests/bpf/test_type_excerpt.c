/* The excerpt of the kernel's types, as libbpf reads it, against the kernel's own. */
#include <dlfcn.h>

#include <bpf/btf.h>

#include "bpf/type_excerpt.h"
#include "support/holding.h"

static void *libbpf;

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(libbpf, #function))(__VA_ARGS__)

/* Members have the same names, places and sizes, and so do their members. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void assert_same_layout(const struct btf *one, uint32_t one_id, const struct btf *other,
			       uint32_t other_id)
{
	const struct btf_type *a = CALL(btf__type_by_id, one, CALL(btf__resolve_type, one, one_id));
	const struct btf_type *b =
		CALL(btf__type_by_id, other, CALL(btf__resolve_type, other, other_id));

	assert_int_equal(a->info, b->info);
	assert_int_equal(CALL(btf__resolve_size, one, one_id),
			 CALL(btf__resolve_size, other, other_id));
	for (int i = 0; btf_is_composite(a) && i < btf_vlen(a); i++) {
		assert_string_equal(CALL(btf__name_by_offset, one, btf_members(a)[i].name_off),
				    CALL(btf__name_by_offset, other, btf_members(b)[i].name_off));
		assert_int_equal(btf_members(a)[i].offset, btf_members(b)[i].offset);
		assert_same_layout(one, btf_members(a)[i].type, other, btf_members(b)[i].type);
	}
}

static void it_has_the_named_types_and_few_others(void **state)
{
	struct btf *kernel = CALL(btf__parse_raw, KERNEL_TYPES);
	struct btf *own = CALL(btf__new_empty, );
	uint32_t shifts[TYPE_SHIFT_COUNT] = { 0 };
	uint32_t size;

	CALL(btf__add_struct, own, "task_struct___a_view", 0);
	CALL(btf__add_struct, own, "no_kernel_has_this", 0);

	const void *bytes = CALL(btf__raw_data, own, &size);
	CLEANUP(close_fd) int file = type_excerpt_open(bytes, size, shifts);
	char path[48];

	assert_true(file >= 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

	struct btf *excerpt = CALL(btf__parse_raw, path);

	assert_non_null(excerpt);

	int task = CALL(btf__find_by_name_kind, excerpt, "task_struct", BTF_KIND_STRUCT);

	assert_in_range(task, 1, TYPE_SHIFT_COUNT - 1);
	assert_int_equal(task + shifts[task],
			 CALL(btf__find_by_name_kind, kernel, "task_struct", BTF_KIND_STRUCT));
	assert_same_layout(excerpt, task, kernel, task + shifts[task]);
	assert_true(CALL(btf__find_by_name_kind, excerpt, "mm_struct", BTF_KIND_STRUCT) < 0);
	assert_true(CALL(btf__type_cnt, excerpt) < CALL(btf__type_cnt, kernel) / 20);
	CALL(btf__free, excerpt);
	CALL(btf__free, own);
	CALL(btf__free, kernel);
}

static void a_later_format_is_refused(void **state)
{
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .version = BTF_VERSION + 1,
					   .hdr_len = sizeof(header) };
	uint32_t shifts[TYPE_SHIFT_COUNT] = { 0 };

	assert_int_equal(type_excerpt_open(&header, sizeof(header), shifts), -EBADMSG);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(it_has_the_named_types_and_few_others),
		TEST(a_later_format_is_refused),
	};

	sandbox_enter(arguments);
	libbpf = dlopen("libbpf.so.1", RTLD_NOW);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
