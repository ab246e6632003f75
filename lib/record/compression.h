/* All that recordings need of libzstd. Without that library, the functions give -ENOTSUP. */
#pragma once

#include "util/buffer.h"

#define NO_LIBZSTD "libisotop was built without libzstd, which recordings need"

/* Keeps libzstd's working memory from one frame to the next. All zero is empty. */
struct compression {
	struct ZSTD_CCtx_s *packer;
	struct ZSTD_DCtx_s *unpacker;
};

/* Append one frame that states its size and has a checksum. 0 or -ENOMEM. */
int compression_pack(struct compression *compression, const struct buffer *content,
		     struct buffer *out);

/* Replace `out` with a frame's content. -EBADMSG if that is damaged or over `most` bytes long. */
int compression_unpack(struct compression *compression, const struct buffer *frame, size_t most,
		       struct buffer *out);

void compression_free(struct compression *compression);
