/*
 * own_process_table PID...: a monitor that reads its own process table, and takes only the slow
 * columns from a background.
 */
#include "example.h"

#include <unistd.h>

#define MOST_PROCESSES 256

/* What such a monitor has already. The start time is the 20th field after the name. */
static bool read_identity(const char *pid, struct isotop_identity *identity)
{
	char text[1024];

	snprintf(text, sizeof(text), "/proc/%s/stat", pid);

	FILE *file = fopen(text, "re");

	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	const char *field = strrchr(text, ')');

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*identity = (struct isotop_identity){ .pid = (int32_t)strtol(text, NULL, 10),
						      .start_ticks = strtoull(field, NULL, 10) };
	return field != NULL;
}

/* The order matters: a process that passes the join was then alive on both sides of the scan. */
static struct isotop_snapshot *frame(struct isotop_background *background, char **pids)
{
	struct isotop_identity identities[MOST_PROCESSES];
	struct isotop_snapshot *snapshot;
	struct isotop_extras *extras;
	size_t count = 0;

	check(isotop_background_extras(background, &extras), "extras");

	int64_t began_ns = isotop_now_ns();

	for (; *pids; pids++)
		count += read_identity(*pids, &identities[count]);
	check(isotop_merge(extras, identities, count, began_ns, &snapshot), "merge");
	check(isotop_background_publish(background, identities, count, began_ns), "publish");
	isotop_extras_unref(extras);
	return snapshot;
}

int main(int argc, char **argv)
{
	struct isotop_background *background;

	if (argc < 2 || argc > MOST_PROCESSES + 1) {
		fprintf(stderr, "usage: own_process_table PID... (at most %d)\n", MOST_PROCESSES);
		return 2;
	}
	check(isotop_background_new(NULL, &background), "background");
	check(isotop_background_set_demand(background, ISOTOP_SOURCE_OOM), "demand");

	/* A monitor would draw every frame. This one waits for the first with nothing pending. */
	struct isotop_snapshot *snapshot = frame(background, argv + 1);

	for (int i = 0; i < 100 && !isotop_snapshot_is_complete(snapshot); i++) {
		isotop_snapshot_unref(snapshot);
		usleep(100000);
		snapshot = frame(background, argv + 1);
	}

	for (size_t i = 0; i < isotop_snapshot_process_count(snapshot); i++) {
		const struct isotop_oom *oom = isotop_snapshot_oom(snapshot, i);

		printf("%7d ", isotop_snapshot_process(snapshot, i)->pid);
		if (oom->reading.state == ISOTOP_STATE_KNOWN)
			printf("oom_score=%d ", oom->oom_score);
		else
			printf("oom_score=%s ", isotop_state_name(oom->reading.state));
		print_text(isotop_snapshot_command(snapshot, i)->command);
		putchar('\n');
	}

	isotop_snapshot_unref(snapshot);
	isotop_background_free(background);
	return 0;
}
