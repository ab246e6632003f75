#include "faults/allocator.h"

#include <malloc.h>

#include "util/base.h"

void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void *__wrap_reallocarray(void *block, size_t count, size_t size);
char *__wrap_strdup(const char *text);
char *__wrap_strndup(const char *text, size_t limit);
void __wrap_free(void *block);

static _Atomic int64_t live_bytes;
static _Atomic int64_t countdown = -1;
static atomic_bool failed;

int64_t allocator_live_bytes(void)
{
	return live_bytes;
}

void allocator_fail_after(int64_t count)
{
	if (count >= 0)
		failed = false;
	countdown = count;
}

bool allocator_has_failed(void)
{
	return failed;
}

/* Relaxed, so that these do not order the library's threads and hide its races from TSan. */
static void count_bytes(int64_t change)
{
	atomic_fetch_add_explicit(&live_bytes, change, memory_order_relaxed);
}

void *__wrap_realloc(void *block, size_t size)
{
	int64_t before = (int64_t)malloc_usable_size(block);

	if (atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed) == 0) {
		failed = true;
		errno = ENOMEM;
		return NULL;
	}
	block = __real_realloc(block, GREATEST(size, 1));
	if (block)
		count_bytes((int64_t)malloc_usable_size(block) - before);
	return block;
}

void *__wrap_malloc(size_t size)
{
	return __wrap_realloc(NULL, size);
}

void *__wrap_reallocarray(void *block, size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : __wrap_realloc(block, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	void *block = __wrap_reallocarray(NULL, count, size);

	return block ? memset(block, 0, count * size) : NULL;
}

char *__wrap_strndup(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	char *copy = __wrap_calloc(1, length + 1);

	return copy ? memcpy(copy, text, length) : NULL;
}

char *__wrap_strdup(const char *text)
{
	return __wrap_strndup(text, strlen(text));
}

void __wrap_free(void *block)
{
	count_bytes(-(int64_t)malloc_usable_size(block));
	__real_free(block);
}
