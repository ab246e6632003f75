#include "faults/marked.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

static char *title;
static size_t title_size;

void marks_init(char **arguments)
{
	title = arguments[0];
	title_size = strlen(title);
}

void mark_self(uint64_t token)
{
	static int socket_fd = -1;
	static int file_fd = -1;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *name = address.sun_path + 1;
	int length = snprintf(name, 16, "mark-%llu.", (unsigned long long)token);

	close_fd(&socket_fd);
	close_fd(&file_fd);
	socket_fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	file_fd = memfd_create(name, 0);
	require(bind(socket_fd, (struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0);
	require(file_fd >= 0 && prctl(PR_SET_NAME, name) == 0 && title_size > 16);
	memcpy(memset(title, 0, title_size), name, (size_t)length);
}

void mark_child(struct child *self)
{
	mark_self((uint64_t)getpid());
}

/* 1 if the text has a token, which must then be the one in the name of the process. */
static size_t check(const struct isotop_snapshot *snapshot, int32_t first_pid, int32_t pid,
		    const char *text)
{
	if (pid < first_pid || !strstr(text, "mark-"))
		return 0;
	assert_contains(text, process_of(snapshot, pid)->name);
	return 1;
}

void check_marks(const struct isotop_snapshot *snapshot, int32_t first_pid, struct sightings *seen)
{
	const struct isotop_process *process;
	const struct isotop_socket *socket;
	const struct isotop_file *file;

	for (size_t i = 0; (process = isotop_snapshot_process(snapshot, i)); i++)
		seen->commands += check(snapshot, first_pid, process->pid,
					isotop_snapshot_command(snapshot, i)->command);
	for (size_t i = 0; (socket = isotop_snapshot_socket(snapshot, i)); i++)
		seen->sockets += check(snapshot, first_pid, socket->pid, socket->local_address);
	for (size_t i = 0; (file = isotop_snapshot_file(snapshot, i)); i++)
		seen->files += check(snapshot, first_pid, file->pid, file->path);
}
