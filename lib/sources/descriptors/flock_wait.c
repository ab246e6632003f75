#include "sources/descriptors/flock_wait.h"

#include <sys/syscall.h>

#include "os/path_status.h"
#include "sources/descriptors/inspection.h"
#include "util/text.h"

/* The file `syscall` has the call's number and then its arguments, or else "running". */
static bool parse_call(const char *text, uint64_t *fd, uint64_t *operation)
{
	uint64_t number;

	return text_unsigned(&text, &number) && number == SYS_flock && text_skip(&text, "0x") &&
	       text_hex(&text, fd) && text_skip(&text, "0x") && text_hex(&text, operation) &&
	       *fd <= INT32_MAX && !(*operation & (LOCK_NB | LOCK_UN));
}

bool file_key_read(struct isotop_scan *scan, size_t process, int32_t fd, struct file_key *file)
{
	CLEANUP(close_fd) int links = descriptors_open_folder(scan, process, "fd");
	struct statx status;
	bool found = links >= 0 && isotop_scan_enter(scan, process) &&
		     inspection_stat(&(struct inspection){ .links = links }, fd, &status) == 0;

	isotop_scan_leave(scan);
	if (found)
		*file = (struct file_key){ status.stx_ino, status_device(&status) };
	return found;
}

bool flock_wait_read(struct isotop_scan *scan, size_t process, struct isotop_lock *waiter,
		     struct file_key *file)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int32_t pid = isotop_scan_process(scan, process)->pid;
	uint64_t operation = 0;
	uint64_t fd = 0;
	bool waits = isotop_scan_enter(scan, process) &&
		     procfs_read(scan_procfs(scan), pid, "syscall", &text) == 0 &&
		     parse_call(text.text, &fd, &operation);

	isotop_scan_leave(scan);
	*waiter = (struct isotop_lock){
		.kind = "flock",
		.mode = operation & LOCK_EX ? "write" : "read",
		.taker_pid = pid,
		.waiting = true,
		.range_end_state = ISOTOP_STATE_NONE,
		.taker_state = ISOTOP_STATE_KNOWN,
	};
	return waits && file_key_read(scan, process, (int32_t)fd, file);
}
