/* Writes a record for each descriptor of a task. It asks no file system, so it cannot hang. */
#include "fingerprint.h"
#include "pids.h"
#include "prefetch.h"
#include "records.h"

#define PATH_MAX 4096
#define NAME_MAX 255

/*
 * Too large for the stack. Each loaded copy of the program has one reader at a time. The verifier
 * wants room for a name after the longest path.
 */
static char link_text[PATH_MAX + NAME_MAX + 8];

/*
 * What the records of one task have in common, and pass on to each other. Not static: clang would
 * split it, and describe the pieces in a way that the kernel refuses.
 */
struct {
	uint64_t session;
	uint64_t seed;
	int32_t global_pid;
	int32_t pid;
	uint32_t netns;
	uint32_t fetched_fds; /* The files of all lower numbers have been prefetched. */
	/* The folder whose path `link_text` starts with, if its length is not 0. */
	uint32_t folder_length;
	uintptr_t mount;
	uintptr_t folder;
} owner;

static __always_inline void learn_owner(struct task_struct *task, uint64_t session)
{
	if (owner.session == session && owner.global_pid == task->pid)
		return;

	struct view view = view_of_reader();

	owner.session = session;
	owner.fetched_fds = owner.folder_length = 0;
	owner.seed = table_seed(task);
	owner.global_pid = task->pid;
	owner.pid = number_in(&view, TYPED(BPF_CORE_READ(task, thread_pid)));
	owner.netns = BPF_CORE_READ(task, nsproxy, net_ns, ns.inum);
}

static __always_inline void prefetch_group_of(struct task_struct *task, uint32_t fd)
{
	uintptr_t files[FILES_PER_GROUP];

	if (!READS_DIRECTLY || fd < owner.fetched_fds)
		return;

	uint32_t first = fd - fd % FILES_PER_GROUP;

	owner.fetched_fds = first + FILES_PER_GROUP;
	bpf_probe_read_kernel(files, sizeof(files), BPF_CORE_READ(task, files, fdt, fd) + first);
	prefetch_files(files, true);
}

/*
 * Put a file's path in `link_text`, and return its size with the NUL. Files that follow each other
 * are often in one folder, and then only the name is new. If that folder is renamed meanwhile, the
 * earlier file has the old fingerprint, so the process will be listed again.
 */
static __always_inline long find_path(struct file *file, uint16_t mode)
{
	struct dentry *name = file->f_path.dentry;
	struct vfsmount *mount = file->f_path.mnt;
	/* The count is odd during a rename, and the mask then makes the comparisons below fail. */
	uint32_t version = *(volatile uint32_t *)&name->d_seq.seqcount.sequence & ~1U;
	uintptr_t folder = (uintptr_t)name->d_parent;
	uint64_t length = name->d_name.len;
	uint64_t start = owner.folder_length;
	bool is_plain = (mode & S_IFMT) == S_IFREG && name->d_hash.pprev &&
			folder != (uintptr_t)name && name != mount->mnt_root && length <= NAME_MAX;
	long size = 0;

	if (is_plain && start && start < PATH_MAX - NAME_MAX && owner.folder == folder &&
	    owner.mount == (uintptr_t)mount &&
	    bpf_probe_read_kernel(link_text + start, length + 1, name->d_name.name) == 0 &&
	    *(volatile uint32_t *)&name->d_seq.seqcount.sequence == version)
		return (long)(start + length + 1);
	size = bpf_d_path(&file->f_path, link_text, PATH_MAX);
	is_plain &= size > (long)length + 1 &&
		    *(volatile uint32_t *)&name->d_seq.seqcount.sequence == version;
	owner.folder_length = is_plain ? size - length - 1 : 0;
	owner.folder = folder;
	owner.mount = (uintptr_t)mount;
	return size;
}

SEC("iter/task_file")
int isotop_files(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;

	/* Before Linux 6.1, which ignores the choice of a task, this keeps it from loading. */
	if (!bpf_core_enum_value(enum bpf_iter_task_type, BPF_TASK_ITER_TID) || !file || !task)
		return 0;
	/* A pass over all tasks also comes to each thread that has a table of its own. */
	if (task->pid != task->tgid)
		return 0;
	learn_owner(task, context->meta->session_id);
	prefetch_group_of(task, context->fd);

	struct inode *inode = file->f_inode;
	struct file_record record = {
		.pid = owner.pid,
		.fd = (int32_t)context->fd,
		.fingerprint = descriptor_fingerprint(owner.seed, context->fd, file, inode),
		.netns = owner.netns,
		.access = file->f_mode & (FMODE_READ | FMODE_WRITE),
		.inode = inode->i_ino,
		.size_bytes = inode->i_size,
		.blocks = inode->i_blocks,
		.file_system = inode->i_sb->s_magic,
		.device = inode->i_sb->s_dev,
		.links = inode->i_nlink,
		.mode = inode->i_mode,
	};
	struct seq_file *out = context->meta->seq;
	long size = 0; /* With the NUL. */

	if (record.file_system != MAGIC_SOCKFS && inode->i_flctx)
		record.ever_locked = 1;
	if ((record.mode & S_IFMT) == S_IFREG && has_unwritten_pages(inode))
		record.unwritten = 1;
	if (record.file_system != MAGIC_SOCKFS && record.file_system != MAGIC_PIPEFS)
		size = find_path(file, record.mode);
	if (size <= 0 || size > PATH_MAX) {
		bpf_seq_write(out, &record, sizeof(record));
		return 0;
	}
	record.link_size = size;
	bpf_seq_write(out, &record, sizeof(record));
	bpf_seq_write(out, link_text, (size + 7) & ~7);
	return 0;
}
