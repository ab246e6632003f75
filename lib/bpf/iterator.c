#include "bpf/iterator.h"

/* From <linux/bpf.h>, where older headers lack it. */
enum { ITER_CREATE = 33 };

int iterator_open(const struct feature *feature, int link)
{
	return feature_request(feature, ITER_CREATE, &link, sizeof(link));
}

/* The kernel fills eight pages at a time. With room for them all, it hands over whole records. */
size_t iterator_chunk_bytes(void)
{
	return 8 * (size_t)getpagesize();
}

int iterator_read(int iterator, struct buffer *records)
{
	size_t room = iterator_chunk_bytes();

	if (!buffer_reserve(records, room))
		return -ENOMEM;

	ssize_t size = TEMP_FAILURE_RETRY(read(iterator, records->text + records->length, room));

	if (size < 0)
		return last_error();
	records->length += (size_t)size;
	return (int)size;
}
