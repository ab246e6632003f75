/* memory_growth DIR: the process whose resident memory grew most over a recording. */
#include "example.h"

#include <errno.h>

struct growth {
	int32_t pid;
	uint64_t start_ticks;
	uint64_t first_bytes;
	double grown_bytes;
	char name[64];
};

/* Those of one snapshot, in the order of its processes. */
struct growths {
	struct isotop_snapshot *snapshot;
	struct growth *all;
};

static void print_warning(void *data, enum isotop_log_level level, const char *message)
{
	fprintf(stderr, "%s\n", message);
}

static void keep_larger(struct growth *largest, const struct growth *growth)
{
	if (growth->grown_bytes > largest->grown_bytes)
		*largest = *growth;
}

/* A pid can be reused, so a process goes on only if its start time is the same too. */
static struct growth *find(const struct growths *growths, const struct isotop_process *process)
{
	size_t index = growths->snapshot ?
			       isotop_snapshot_find_process(growths->snapshot, process->pid) :
			       ISOTOP_NO_PROCESS;

	if (index == ISOTOP_NO_PROCESS || !growths->all[index].pid ||
	    growths->all[index].start_ticks != process->start_ticks)
		return NULL;
	return &growths->all[index];
}

/* Move on to a snapshot, or with NULL to the end. Those who are not in it are final. */
static void advance(struct growths *growths, struct isotop_snapshot *snapshot,
		    struct growth *largest)
{
	size_t count = snapshot ? isotop_snapshot_process_count(snapshot) : 0;
	struct growth *all = calloc(count + 1, sizeof(*all));

	if (!all)
		abort();
	for (size_t i = 0; i < count; i++) {
		const struct isotop_process *process = isotop_snapshot_process(snapshot, i);
		struct growth *before = find(growths, process);

		/* A zombie has given its memory back, and one that is not known has the poison. */
		if (process->rss_bytes == UINT64_MAX || *process->state == 'Z')
			continue;
		all[i] = (struct growth){ process->pid, process->start_ticks,
					  before ? before->first_bytes : process->rss_bytes };
		all[i].grown_bytes = (double)process->rss_bytes - (double)all[i].first_bytes;
		snprintf(all[i].name, sizeof(all[i].name), "%s", process->name);
		if (before)
			before->grown_bytes = 0;
	}
	for (size_t i = 0;
	     growths->snapshot && i < isotop_snapshot_process_count(growths->snapshot); i++)
		keep_larger(largest, &growths->all[i]);
	isotop_snapshot_unref(growths->snapshot);
	free(growths->all);
	*growths = (struct growths){ snapshot, all };
}

int main(int count, char **words)
{
	struct isotop_recording *recording;
	struct isotop_snapshot *snapshot;
	struct growths growths = { 0 };
	struct growth largest = { 0 };

	if (count != 2) {
		fputs("usage: memory_growth DIR\n", stderr);
		return 2;
	}
	check(isotop_recording_new(&recording), "reader");
	isotop_recording_set_log(recording, print_warning, NULL);

	int error = isotop_recording_open(recording, words[1]);

	while (!error && !(error = isotop_recording_next(recording, &snapshot)))
		advance(&growths, snapshot, &largest);
	advance(&growths, NULL, &largest);
	free(growths.all);

	bool ended = error == -ENODATA || error == -EAGAIN;

	if (!ended) {
		fprintf(stderr, "%s\n", isotop_recording_error(recording));
	} else if (largest.pid) {
		printf("%d grew by %.1f MiB: ", largest.pid, largest.grown_bytes / MIB);
		print_text(largest.name);
		putchar('\n');
	} else {
		puts("no process grew");
	}
	isotop_recording_free(recording);
	return !ended;
}
