#include "record/compression.h"

#if HAVE_LIBZSTD

#include <zstd.h>

int compression_pack(struct compression *compression, const struct buffer *content,
		     struct buffer *out)
{
	size_t room = ZSTD_compressBound(content->length);

	if (!compression->packer)
		compression->packer = ZSTD_createCCtx();
	if (!compression->packer || !buffer_reserve(out, room))
		return -ENOMEM;
	ZSTD_CCtx_setParameter(compression->packer, ZSTD_c_checksumFlag, 1);

	size_t length = ZSTD_compress2(compression->packer, out->text + out->length, room,
				       content->text, content->length);

	if (ZSTD_isError(length))
		return -ENOMEM;
	out->length += length;
	out->text[out->length] = '\0';
	return 0;
}

int compression_unpack(struct compression *compression, const struct buffer *frame, size_t most,
		       struct buffer *out)
{
	/* An unknown size and a bad header are the two largest numbers. */
	unsigned long long size = ZSTD_getFrameContentSize(frame->text, frame->length);

	buffer_clear(out);
	if (size > most)
		return -EBADMSG;
	if (!compression->unpacker)
		compression->unpacker = ZSTD_createDCtx();
	if (!compression->unpacker || !buffer_reserve(out, (size_t)size))
		return -ENOMEM;
	if (ZSTD_decompressDCtx(compression->unpacker, out->text, (size_t)size, frame->text,
				frame->length) != size)
		return -EBADMSG;
	out->length = (size_t)size;
	out->text[out->length] = '\0';
	return 0;
}

void compression_free(struct compression *compression)
{
	ZSTD_freeCCtx(compression->packer);
	ZSTD_freeDCtx(compression->unpacker);
	*compression = (struct compression){ 0 };
}

#else

int compression_pack(struct compression *compression, const struct buffer *content,
		     struct buffer *out)
{
	return -ENOTSUP;
}

int compression_unpack(struct compression *compression, const struct buffer *frame, size_t most,
		       struct buffer *out)
{
	return -ENOTSUP;
}

void compression_free(struct compression *compression)
{
}

#endif
