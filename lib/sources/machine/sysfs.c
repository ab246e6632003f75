#include "sources/machine/sysfs.h"

#include "util/text.h"

void sysfs_free(struct sysfs *sysfs)
{
	buffer_free(&sysfs->text);
}

int sysfs_root(const struct isotop_scan *scan)
{
	const struct procfs *procfs = scan_procfs(scan);
	bool same_machine =
		procfs->real || strcmp(isotop_scan_option_text(scan, "sys_root"), "/sys") != 0;

	return same_machine && procfs->sys_fd >= 0 ? procfs->sys_fd : -ENOENT;
}

int sysfs_note(struct sysfs *sysfs, int result)
{
	if (error_is_exhaustion(result))
		sysfs->exhausted = result;
	return result;
}

int sysfs_read(struct sysfs *sysfs, int folder, const char *name)
{
	return sysfs_note(sysfs,
			  folder < 0 ? folder : file_read_record(folder, name, &sysfs->text));
}

enum isotop_state sysfs_number(struct sysfs *sysfs, int folder, const char *name, double divisor,
			       double *out)
{
	int64_t number = 0;
	int error =
		sysfs_note(sysfs, folder < 0 ? folder : file_read_number(folder, name, &number));

	*out = (double)number / divisor;
	return error_state(error);
}

enum isotop_state sysfs_line(struct sysfs *sysfs, int folder, const char *name, const char **out)
{
	int error = sysfs_read(sysfs, folder, name);
	const char *text = error ? "" : buffer_text(&sysfs->text);

	*out = isotop_scan_string(sysfs->scan, text, strcspn(text, "\n"));
	return error || **out ? error_state(error) : ISOTOP_STATE_NONE;
}

bool sysfs_is_suspended(int device)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	int error = file_read_record(device, "power/runtime_status", &status);
	const char *cursor = buffer_text(&status);

	/* "suspended" or "suspending". If we cannot look, it is safer not to ask the device. */
	return error ? error_is_exhaustion(error) : text_skip(&cursor, "suspend");
}
