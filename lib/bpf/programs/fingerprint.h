/* Hashes that change when what they cover does, so that the rest need not be read again. */
#pragma once

#include "fingerprint_records.h"
#include "mix.h"

#define S_IFMT 0170000
#define S_IFREG 0100000
#define RLIMIT_NOFILE 7

/* A rename further up than this is not noticed. */
#define DEEPEST_PATH 24

/* The marks of the page cache's root lie above its GFP bits, and no other flag lies that high. */
static __always_inline int has_unwritten_pages(struct inode *inode)
{
	return inode->i_data.i_pages.xa_flags >> 16 != 0;
}

/* Which file it is, its links, its path, and whether that name has been removed. */
static __always_inline uint64_t name_fingerprint(uint64_t seed, struct file *file,
						 struct inode *inode)
{
	struct dentry *name = file->f_path.dentry;
	uint64_t hash = mix(mix(seed, inode->i_ino), inode->i_nlink);

	if (!name->d_hash.pprev)
		hash++;
	for (int depth = 0; depth < DEEPEST_PATH; depth++) {
		struct dentry *parent = name->d_parent;

		if (parent == name)
			break;
		hash = mix(hash, name->d_name.hash);
		name = parent;
	}
	return hash;
}

/* What the descriptors of a process have in common: their limit and their network namespace. */
static __always_inline uint64_t table_seed(struct task_struct *task)
{
	return mix(BPF_CORE_READ(task, signal, rlim[RLIMIT_NOFILE].rlim_cur) + 1,
		   (uint64_t)BPF_CORE_READ(task, nsproxy, net_ns, ns.inum) << 32);
}

/*
 * The fingerprint of a process's descriptors is the sum of these. Each covers which socket, pipe or
 * file is open and how, and whether it was ever locked.
 */
static __always_inline uint64_t descriptor_fingerprint(uint64_t seed, uint32_t fd,
						       struct file *file, struct inode *inode)
{
	struct super_block *file_system = file->f_path.mnt->mnt_sb;
	unsigned long magic = file_system->s_magic;
	uint64_t hash = mix(mix(seed, fd), (uint64_t)file->f_mode << 32 | file_system->s_dev);

	if (magic == MAGIC_SOCKFS || magic == MAGIC_PIPEFS)
		return mix(hash, inode->i_ino);
	if (inode->i_flctx)
		hash++;
	if (fd >= SIZES_REPORTED && (inode->i_mode & S_IFMT) == S_IFREG)
		hash = mix(mix(hash, inode->i_size),
			   inode->i_blocks << 1 | has_unwritten_pages(inode));
	return name_fingerprint(hash, file, inode);
}
