#include "bpf/ring.h"

#include <sys/mman.h>

/* A record's header is its size with these flags, and four bytes for the kernel. */
#define HEADER_BYTES 8
#define BUSY (UINT32_C(1) << 31)
#define DISCARDED (UINT32_C(1) << 30)

size_t ring_capacity(size_t bytes)
{
	size_t capacity = (size_t)sysconf(_SC_PAGESIZE);

	while (capacity <= bytes / 2)
		capacity *= 2;
	return capacity;
}

/* A child of the host must not keep the ring in the kernel. */
static void *map_privately(int fd, size_t size, int protection, size_t offset)
{
	void *address = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	if (address == MAP_FAILED)
		return NULL;
	madvise(address, size, MADV_DONTFORK);
	return address;
}

int ring_open(struct ring *ring, int fd, size_t capacity)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	*ring = (struct ring){ .page_bytes = page, .capacity = capacity };
	ring->consumer = map_privately(fd, page, PROT_READ | PROT_WRITE, 0);
	if (ring->consumer)
		ring->producer = map_privately(fd, page + 2 * capacity, PROT_READ, page);
	return ring->producer ? 0 : last_error();
}

void ring_close(struct ring *ring)
{
	if (ring->consumer)
		munmap((void *)ring->consumer, ring->page_bytes);
	if (ring->producer)
		munmap((void *)ring->producer, ring->page_bytes + 2 * ring->capacity);
	*ring = (struct ring){ 0 };
}

bool ring_read(struct ring *ring, void (*take)(const void *record, size_t size, void *data),
	       void *data)
{
	char *bytes = (char *)ring->producer + ring->page_bytes;
	unsigned long position = atomic_load(ring->consumer);
	unsigned long end = atomic_load(ring->producer);

	while (position != end) {
		char *record = bytes + (position & (ring->capacity - 1));
		uint32_t header = atomic_load((_Atomic uint32_t *)record);
		size_t size = header & ~(BUSY | DISCARDED);

		if (header & BUSY)
			break;
		if (!(header & DISCARDED))
			take(record + HEADER_BYTES, size, data);
		position += (HEADER_BYTES + size + 7) / 8 * 8;
	}
	/* Once, as the programs read this line of the cache for each record. */
	atomic_store(ring->consumer, position);
	return position == end;
}
