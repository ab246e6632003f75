/* What the fingerprint programs write, and the library reads. */
#pragma once

#include <stdint.h>

/* From <linux/magic.h>, which the programs cannot include. */
enum {
	MAGIC_EXT4 = 0xef53,
	MAGIC_XFS = 0x58465342,
	MAGIC_TMPFS = 0x01021994,
	MAGIC_PIPEFS = 0x50495045,
	MAGIC_SOCKFS = 0x534f434b,
};
#define MAGIC_F2FS 0xf2f52010U
#define MAGIC_RAMFS 0x858458f6U

#define LARGEST_EXT4_INODE_BYTES 4096

struct fingerprint_record {
	int32_t pid;
	uint32_t size_count; /* In the pass over descriptors, so many `struct file_size` follow. */
	uint32_t uid;	     /* In the pass over surroundings, its effective user. */
	uint32_t reserved;
	uint64_t fingerprint; /* 0 if it is not known. */
	uint64_t cpu_ns;      /* Its CPU clock; 0 if it is running or has several threads. */
};

/*
 * Files grow far more often than descriptors change, and one log can have hundreds of holders. So
 * the size of a regular file is reported beside the fingerprint. A batch is small, so
 * from this descriptor on the size goes into the fingerprint.
 */
#define SIZES_REPORTED 1024

struct file_size {
	uint64_t bytes;
	uint32_t blocks;
	uint16_t fd;
	uint8_t matches_stat; /* Overlays, btrfs and others make up what stat(2) gives. */
	uint8_t blocks_state;
};

enum { BLOCKS_AS_STAT, BLOCKS_UNSURE, BLOCKS_UNSURE_AND_UNWRITTEN };

/* `unwritten` says that some page of the file is dirty, or is being written. */
static inline __attribute__((always_inline)) struct file_size
file_size_from(uint32_t fd, uint32_t magic, uint64_t bytes, uint64_t blocks, int unwritten)
{
	int in_memory = magic == MAGIC_TMPFS || magic == MAGIC_RAMFS;
	/* To its count, ext4 adds what unwritten pages have reserved, and data inside the inode. */
	int counted = in_memory || (magic == MAGIC_EXT4 && !unwritten &&
				    (bytes == 0 || bytes >= LARGEST_EXT4_INODE_BYTES));

	return (struct file_size){
		.bytes = bytes,
		.blocks = (uint32_t)blocks,
		.fd = (uint16_t)fd,
		.matches_stat = in_memory || magic == MAGIC_EXT4 || magic == MAGIC_XFS ||
				magic == MAGIC_F2FS || magic == MAGIC_PIPEFS,
		.blocks_state = counted && blocks <= UINT32_MAX ? BLOCKS_AS_STAT :
				unwritten			? BLOCKS_UNSURE_AND_UNWRITTEN :
								  BLOCKS_UNSURE,
	};
}

/* A record begins no further into a batch than this. */
#define FULL_BATCH_BYTES 16000

/* What a run of a fingerprint program gives: the one entry of its map. */
struct fingerprint_batch {
	uint32_t length;
	uint32_t more_follow;
	char records[FULL_BATCH_BYTES + sizeof(struct fingerprint_record) +
		     SIZES_REPORTED * sizeof(struct file_size)];
};
