#include "bpf/type_excerpt.h"

#include <linux/btf.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "os/file.h"
#include "util/map.h"
#include "util/vector.h"

/* From <linux/btf.h>, where older headers lack them. */
enum { KIND_FLOAT = 16, KIND_DECL_TAG, KIND_TYPE_TAG, KIND_ENUM64, KIND_COUNT };

/* After its three words, a type has some more of its own, and then a list of items. */
static const struct layout {
	uint8_t own_words;
	uint8_t item_words; /* In a type that can be kept, an item starts with a name. */
	bool is_alias;
	bool has_members;
	bool can_be_named;
} layouts[KIND_COUNT] = {
	[BTF_KIND_INT] = { .own_words = 1 },
	[BTF_KIND_ARRAY] = { .own_words = 3 },
	[BTF_KIND_STRUCT] = { .item_words = 3, .has_members = true, .can_be_named = true },
	[BTF_KIND_UNION] = { .item_words = 3, .has_members = true, .can_be_named = true },
	[BTF_KIND_ENUM] = { .item_words = 2, .can_be_named = true },
	[BTF_KIND_TYPEDEF] = { .is_alias = true, .can_be_named = true },
	[BTF_KIND_VOLATILE] = { .is_alias = true },
	[BTF_KIND_CONST] = { .is_alias = true },
	[BTF_KIND_RESTRICT] = { .is_alias = true },
	[BTF_KIND_FUNC_PROTO] = { .item_words = 2 },
	[BTF_KIND_VAR] = { .own_words = 1 },
	[BTF_KIND_DATASEC] = { .item_words = 3 },
	[KIND_DECL_TAG] = { .own_words = 1 },
	[KIND_TYPE_TAG] = { .is_alias = true },
	[KIND_ENUM64] = { .item_words = 3, .can_be_named = true },
};

#define HEAD_WORDS 3

struct place {
	uint32_t word;	  /* Where the type starts. */
	uint32_t excerpt; /* Its number there, or 0. */
};

struct types {
	const uint32_t *words;
	const char *names;
	struct vector places; /* The first is that of type 1, as 0 stands for void. */
};

struct excerpt {
	struct types kernel;
	struct vector kept; /* The kernel's numbers of its types, in order. */
	struct buffer words;
	struct buffer names;
};

static uint32_t kind_of(const uint32_t *type)
{
	return type[1] >> 24 & 0x7f;
}

static size_t count_words(const uint32_t *type)
{
	const struct layout *layout = &layouts[kind_of(type)];

	return HEAD_WORDS + layout->own_words + (size_t)layout->item_words * (type[1] & 0xffffff);
}

/* The kernel's types and our object's are well formed, so only a later format is refused. */
static int parse_types(const void *bytes, size_t size, struct types *types)
{
	const struct btf_header *header = bytes;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    header->version != BTF_VERSION ||
	    (size_t)header->hdr_len + header->str_off + header->str_len > size)
		return -EBADMSG;

	size_t count = header->type_len / sizeof(uint32_t);

	types->words = (const void *)((const char *)bytes + header->hdr_len + header->type_off);
	types->names = (const char *)bytes + header->hdr_len + header->str_off;
	if (vector_reserve(&types->places, count / HEAD_WORDS) < 0)
		return -ENOMEM;
	for (size_t word = 0; word + HEAD_WORDS <= count;
	     word += count_words(types->words + word)) {
		if (kind_of(types->words + word) >= KIND_COUNT)
			return -EBADMSG;
		((struct place *)types->places.items)[types->places.count++] =
			(struct place){ (uint32_t)word };
	}
	return 0;
}

static const uint32_t *type_at(const struct types *types, size_t index)
{
	return types->words + ((struct place *)types->places.items)[index].word;
}

/* 0 if programs cannot name the type. libbpf ignores a suffix after three underscores. */
static uint64_t hash_name(const struct types *types, const uint32_t *type, bool has_suffix)
{
	const char *name = types->names + type[0];

	if (!layouts[kind_of(type)].can_be_named || !type[0])
		return 0;

	const char *suffix = has_suffix ? strstr(name, "___") : NULL;

	return hash_bytes(name, suffix ? (size_t)(suffix - name) : strlen(name)) | 1;
}

/* The number of a kernel's type in the excerpt, which is to get the type if it lacks it. */
static uint32_t keep(struct excerpt *excerpt, uint32_t number)
{
	struct place *place = number ? vector_at(&excerpt->kernel.places, number - 1) : NULL;

	if (place && !place->excerpt) {
		excerpt->words.failed |= vector_append(&excerpt->kept, &number) < 0;
		place->excerpt = (uint32_t)excerpt->kept.count;
	}
	return place ? place->excerpt : 0;
}

static int keep_named(struct excerpt *excerpt, const struct types *own, uint32_t *shifts)
{
	CLEANUP(map_free) struct map names = MAP(uint64_t, bool);
	const struct types *kernel = &excerpt->kernel;

	for (size_t i = 0; i < own->places.count; i++) {
		if (!map_insert(&names, &(uint64_t){ hash_name(own, type_at(own, i), true) }))
			return -ENOMEM;
	}
	for (uint32_t number = 1; number <= kernel->places.count; number++) {
		uint64_t hash = hash_name(kernel, type_at(kernel, number - 1), false);
		uint32_t kept = hash && map_find(&names, &hash) ? keep(excerpt, number) : 0;

		if (kept >= TYPE_SHIFT_COUNT)
			return -E2BIG;
		if (kept)
			shifts[kept] = number - kept;
	}
	return 0;
}

static uint32_t copy_name(struct excerpt *excerpt, uint32_t offset)
{
	const char *name = excerpt->kernel.names + offset;
	uint32_t copy = (uint32_t)excerpt->names.length;

	buffer_append(&excerpt->names, name, strlen(name) + 1);
	return copy;
}

static void copy_type(struct excerpt *excerpt, const uint32_t *type)
{
	const struct layout *layout = &layouts[kind_of(type)];
	size_t size = count_words(type) * sizeof(*type);

	buffer_append(&excerpt->words, (const char *)type, size);
	if (excerpt->words.failed)
		return;

	uint32_t *copy = (void *)(excerpt->words.text + excerpt->words.length - size);

	copy[0] = type[0] ? copy_name(excerpt, type[0]) : 0;
	/* libbpf takes any two pointers to be alike, so all can lead to void. */
	if (layout->is_alias || kind_of(type) == BTF_KIND_PTR)
		copy[2] = layout->is_alias ? keep(excerpt, type[2]) : 0;
	/* The types of its elements and of its index. */
	for (size_t i = HEAD_WORDS; kind_of(type) == BTF_KIND_ARRAY && i < HEAD_WORDS + 2; i++)
		copy[i] = keep(excerpt, type[i]);
	for (size_t i = HEAD_WORDS; layout->item_words && i < count_words(type);
	     i += layout->item_words) {
		copy[i] = type[i] ? copy_name(excerpt, type[i]) : 0;
		if (layout->has_members)
			copy[i + 1] = keep(excerpt, type[i + 1]);
	}
}

static int write_file(const struct excerpt *excerpt)
{
	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = (uint32_t)excerpt->words.length,
				     .str_off = (uint32_t)excerpt->words.length,
				     .str_len = (uint32_t)excerpt->names.length };
	const struct iovec parts[] = { { &header, sizeof(header) },
				       { excerpt->words.text, header.type_len },
				       { excerpt->names.text, header.str_len } };
	size_t size = sizeof(header) + header.type_len + header.str_len;
	int file = file_create_in_memory("isotop-types", size);

	if (file < 0)
		return file;
	if (writev(file, parts, COUNT_OF(parts)) == (ssize_t)size)
		return file;
	close(file);
	return -ENOMEM;
}

static int make_excerpt(const void *bytes, size_t size, const struct types *own, uint32_t *shifts)
{
	struct excerpt excerpt = { .kernel.places = VECTOR(struct place),
				   .kept = VECTOR(uint32_t) };
	int result = parse_types(bytes, size, &excerpt.kernel);

	if (!result)
		result = keep_named(&excerpt, own, shifts);
	buffer_append(&excerpt.names, "", 1);
	/* Each copy can add to the list. */
	for (size_t i = 0; !result && i < excerpt.kept.count; i++)
		copy_type(&excerpt,
			  type_at(&excerpt.kernel, *(uint32_t *)vector_at(&excerpt.kept, i) - 1));
	if (!result)
		result = excerpt.words.failed || excerpt.names.failed ? -ENOMEM :
									write_file(&excerpt);
	vector_free(&excerpt.kernel.places);
	vector_free(&excerpt.kept);
	buffer_free(&excerpt.words);
	buffer_free(&excerpt.names);
	return result;
}

/*
 * Since Linux 6.16 the file itself can be mapped. A copy is not from malloc, which after freeing so
 * large a block would put those of libbpf in the heap, and keep them.
 */
static void *map_types(int file, size_t size)
{
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
	size_t length = 0;

	if (bytes != MAP_FAILED)
		return bytes;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (ssize_t got;
	     bytes != MAP_FAILED && (got = read(file, bytes + length, size - length)) > 0;)
		length += (size_t)got;
	if (bytes == MAP_FAILED || length == size)
		return bytes;
	munmap(bytes, size);
	return MAP_FAILED;
}

static int excerpt_from(int file, const struct types *own, uint32_t *shifts)
{
	struct stat status;
	void *bytes =
		fstat(file, &status) < 0 ? MAP_FAILED : map_types(file, (size_t)status.st_size);

	if (bytes == MAP_FAILED)
		return last_error();

	int result = make_excerpt(bytes, (size_t)status.st_size, own, shifts);

	munmap(bytes, (size_t)status.st_size);
	return result;
}

int type_excerpt_open(const void *own_types, size_t size, uint32_t shifts[TYPE_SHIFT_COUNT])
{
	struct types own = { .places = VECTOR(struct place) };
	CLEANUP(close_fd) int file = file_open(AT_FDCWD, KERNEL_TYPES);
	int result = file < 0 ? file : parse_types(own_types, size, &own);

	if (!result)
		result = excerpt_from(file, &own, shifts);
	vector_free(&own.places);
	return result;
}
