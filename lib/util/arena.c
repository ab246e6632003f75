#include "util/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_BLOCK_BYTES ((size_t)2048)
#define LARGEST_BLOCK_BYTES ((size_t)65536)

struct arena_block {
	struct arena_block *previous;
	size_t size;
	_Alignas(8) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (GREATEST(size, 1) + 7) & ~(size_t)7;
	if (size > arena->room) {
		size_t usual = arena->blocks ? LEAST(arena->blocks->size * 2, LARGEST_BLOCK_BYTES) :
					       FIRST_BLOCK_BYTES;
		size_t room = GREATEST(size, usual);
		struct arena_block *block = malloc(sizeof(*block) + room);

		if (!block) {
			arena->failed = true;
			return NULL;
		}
		block->previous = arena->blocks;
		block->size = room;
		arena->blocks = block;
		arena->next = block->bytes;
		arena->room = room;
	}
	arena->next += size;
	arena->room -= size;
	return memset(arena->next - size, 0, size);
}

const char *arena_string(struct arena *arena, const char *text, size_t length)
{
	char *copy = length ? arena_alloc(arena, length + 1) : NULL;

	return copy ? memcpy(copy, text, length) : "";
}

const char *arena_copy(struct arena *arena, const char *text)
{
	return text ? arena_string(arena, text, strlen(text)) : NULL;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	char *text = length > 0 ? arena_alloc(arena, (size_t)length + 1) : NULL;

	if (!text)
		return "";
	va_start(arguments, format);
	vsnprintf(text, (size_t)length + 1, format, arguments);
	va_end(arguments);
	return text;
}

void arena_clear(struct arena *arena)
{
	struct arena_block *newest = arena->blocks;

	if (!newest)
		return;
	arena_free(&(struct arena){ .blocks = newest->previous });
	newest->previous = NULL;
	arena->next = newest->bytes;
	arena->room = newest->size;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
