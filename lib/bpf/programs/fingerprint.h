/* Hashes that change when what they cover does, so that the rest need not be read again. */
#pragma once

#include "kernel.h"

#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFSOCK 0140000
#define SOCKFS_MAGIC 0x534f434b
#define PIPEFS_MAGIC 0x50495045
#define RLIMIT_NOFILE 7

/* A rename further up than this is not noticed. */
#define DEEPEST_PATH 24

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ (hash >> 32);
}

/* The marks of the page cache's root lie above its GFP bits, and no other flag lies that high. */
static __always_inline int has_unwritten_pages(struct inode *inode)
{
	return inode->i_data.i_pages.xa_flags >> 16 != 0;
}

/*
 * Which file it is and whether it was ever locked; for a regular one its size, blocks, links and
 * path. Unwritten pages stand for the blocks that a file system has promised and not yet counted.
 */
static __always_inline uint64_t file_fingerprint(uint64_t seed, struct file *file)
{
	struct inode *inode = file->f_inode;
	struct dentry *name = file->f_path.dentry;
	unsigned type = inode->i_mode & S_IFMT;
	uint64_t hash = mix(mix(seed, file->f_mode), inode->i_ino);

	if (type != S_IFSOCK && inode->i_flctx)
		hash++;
	if (type != S_IFREG)
		return hash;
	hash = mix(mix(hash, inode->i_size), inode->i_nlink);
	hash = mix(hash, inode->i_blocks << 1 | has_unwritten_pages(inode));
	for (int depth = 0; depth < DEEPEST_PATH && name != name->d_parent; depth++) {
		hash = mix(hash, name->d_name.hash);
		name = name->d_parent;
	}
	return hash;
}

static __always_inline uint64_t descriptor_limit(struct task_struct *task)
{
	return task->signal->rlim[RLIMIT_NOFILE].rlim_cur;
}

/* The fingerprint of a process's descriptors is the sum of these. */
static __always_inline uint64_t descriptor_fingerprint(uint64_t limit, uint32_t fd,
						       struct file *file)
{
	unsigned long magic = file->f_path.mnt->mnt_sb->s_magic;

	/* Nothing of these changes while they are open, so their inodes are left in memory. */
	if (magic == SOCKFS_MAGIC || magic == PIPEFS_MAGIC)
		return mix(limit << 32 | fd, file->f_mode + magic);
	return file_fingerprint(limit << 32 | fd, file);
}
