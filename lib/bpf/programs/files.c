/* Writes a record for each descriptor of a task. It asks no file system, so it cannot hang. */
#include "kernel.h"
#include "records.h"

#define PATH_MAX 4096

/* Too large for the stack. Each loaded copy of the program has one reader at a time. */
static char link_text[PATH_MAX + 8];

SEC("iter/task_file")
int isotop_files(struct bpf_iter__task_file *context)
{
	struct file *file = context->file;

	if (!file)
		return 0;

	struct inode *inode = file->f_inode;
	struct file_record record = {
		.fd = (int32_t)context->fd,
		.open_flags = file->f_flags,
		.inode = inode->i_ino,
		.size_bytes = inode->i_size,
		.file_system = inode->i_sb->s_magic,
		.device = inode->i_sb->s_dev,
		.links = inode->i_nlink,
		.mode = inode->i_mode,
	};
	long size = 0; /* With the NUL. */

	if (record.file_system != SOCKFS_MAGIC && record.file_system != PIPEFS_MAGIC)
		size = bpf_d_path(&file->f_path, link_text, PATH_MAX);
	if (size <= 0 || size > PATH_MAX) {
		bpf_seq_write(context->meta->seq, &record, sizeof(record));
		return 0;
	}
	record.link_length = size - 1;
	bpf_seq_write(context->meta->seq, &record, sizeof(record));
	bpf_seq_write(context->meta->seq, link_text, (size + 6) & ~7);
	return 0;
}
