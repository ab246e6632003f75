#include "sources/machine/mount_prober.h"

#include <sys/stat.h>

#include "os/thread.h"
#include "util/map.h"

#define MOST_CALLS (MOST_HUNG_MOUNTS + 8)
/* After so long with no mount taken from the queue, another thread is started. */
#define STANDSTILL_NS (5 * NS_PER_MS)

struct probe_key {
	uint64_t device;
	uint64_t root_hash;
	uint64_t remote;
};

struct probe {
	struct probe *next; /* In the prober's list. */
	struct probe_key key;
	struct buffer paths;	    /* Of its mounts, each with its NUL. Fixed while `calling`. */
	uint64_t round;		    /* The last that asked for it. */
	bool calling;		    /* A thread is inside its system calls. */
	struct mount_answer newest; /* With no time once a round has given it. */
	struct mount_answer given;  /* Only the scan touches it. */
};

/* Each thread holds a reference. */
struct mount_prober {
	atomic_uint references;
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct probe *probes;
	struct map by_key;
	size_t calls; /* Probes that are `calling`, of any round. */

	uint64_t round;
	struct vector queue;
	size_t taken;
	size_t awaited; /* Calls of this round that have not returned. */
	int64_t moved_ns;
};

static void probe_free(struct probe *probe)
{
	buffer_free(&probe->paths);
	free(probe);
}

int mount_prober_setup(struct isotop_scan *scan, void **prober)
{
	struct mount_prober *made = malloc(sizeof(*made));

	if (!made)
		return -ENOMEM;
	*made = (struct mount_prober){ .references = 1,
				       .by_key = MAP(struct probe_key, struct probe *),
				       .round = 1,
				       .queue = VECTOR(struct probe *) };
	pthread_mutex_init(&made->lock, NULL);
	condition_init(&made->answered);
	*prober = made;
	return 0;
}

static void prober_unref(struct mount_prober *prober)
{
	if (!reference_drop(&prober->references))
		return;
	for (struct probe *probe; (probe = prober->probes); probe_free(probe))
		prober->probes = probe->next;
	map_free(&prober->by_key);
	vector_free(&prober->queue);
	pthread_cond_destroy(&prober->answered);
	pthread_mutex_destroy(&prober->lock);
	free(prober);
}

void mount_prober_teardown(void *prober)
{
	prober_unref(prober);
}

/* statfs(2) of a path would mount an automount again that has just expired. O_PATH does not. */
static struct mount_answer call(const char *path)
{
	CLEANUP(close_fd) int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct mount_answer answer = { 0 };
	struct stat status;

	if (fd < 0 || fstatfs(fd, &answer.figures) < 0 || fstat(fd, &status) < 0)
		answer.error = last_error();
	else
		answer.device = status.st_dev;
	answer.time_ns = isotop_now_ns();
	return answer;
}

/* One mount can lie in a folder that we may not enter, and another of the same in the open. */
static struct mount_answer call_first_reachable(const struct buffer *paths)
{
	struct mount_answer answer = { .error = -EACCES };

	for (size_t at = 0; answer.error == -EACCES && at < paths->length;
	     at += strlen(paths->text + at) + 1)
		answer = call(paths->text + at);
	return answer;
}

/* The head of the queue, or NULL if that is empty or the head may not have a thread. */
static struct probe *next_probe(const struct mount_prober *prober)
{
	if (prober->taken == prober->queue.count)
		return NULL;

	struct probe *probe = *(struct probe **)vector_at(&prober->queue, prober->taken);

	return prober->calls < (probe->key.remote ? MOST_HUNG_MOUNTS : MOST_CALLS) ? probe : NULL;
}

/* Once a round has begun to run, and until it ends. */
static bool is_running(const struct mount_prober *prober)
{
	return prober->moved_ns != 0;
}

static void work_through_queue(void *argument)
{
	struct mount_prober *prober = argument;

	pthread_mutex_lock(&prober->lock);
	for (struct probe *probe; is_running(prober) && (probe = next_probe(prober));) {
		uint64_t round = prober->round;

		probe->calling = true;
		prober->taken++;
		prober->calls++;
		prober->awaited++;
		prober->moved_ns = isotop_now_ns();
		pthread_mutex_unlock(&prober->lock);

		struct mount_answer answer = call_first_reachable(&probe->paths);

		pthread_mutex_lock(&prober->lock);
		probe->newest = answer;
		probe->calling = false;
		prober->calls--;
		prober->awaited -= round == prober->round;
	}
	pthread_cond_signal(&prober->answered);
	pthread_mutex_unlock(&prober->lock);
	prober_unref(prober);
}

static struct probe *find_or_add(struct mount_prober *prober, const struct probe_key *key)
{
	struct probe **place = map_insert(&prober->by_key, key);

	if (!place)
		return NULL;
	if (!*place && (*place = calloc(1, sizeof(**place)))) {
		(*place)->key = *key;
		(*place)->next = prober->probes;
		prober->probes = *place;
	}
	return *place;
}

static bool enqueue(struct mount_prober *prober, struct probe *probe, const char *path)
{
	bool is_first = probe->round != prober->round;

	probe->round = prober->round;
	if (probe->calling)
		return true;
	if (is_first)
		buffer_clear(&probe->paths);
	buffer_append(&probe->paths, path, strlen(path) + 1);
	return !probe->paths.failed && (!is_first || vector_append(&prober->queue, &probe) == 0);
}

const struct mount_answer *mount_prober_ask(struct mount_prober *prober, const struct mount *mount)
{
	const struct mount_line *line = &mount->line;
	const struct probe_key key = { line->device, hash_bytes(line->root, strlen(line->root)),
				       mount->remote };

	pthread_mutex_lock(&prober->lock);

	struct probe *probe = find_or_add(prober, &key);
	bool queued = probe && enqueue(prober, probe, line->point);

	pthread_mutex_unlock(&prober->lock);
	return queued ? &probe->given : NULL;
}

/* Give each probe its answer, and forget those whose mounts have gone. */
static void end_round(struct mount_prober *prober)
{
	int unasked = next_probe(prober) ? -EAGAIN : -EBUSY;

	for (struct probe **link = &prober->probes, *probe; (probe = *link);) {
		if (probe->round != prober->round && !probe->calling) {
			*link = probe->next;
			map_remove(&prober->by_key, &probe->key);
			probe_free(probe);
			continue;
		}
		probe->given = probe->newest;
		if (!probe->newest.time_ns)
			probe->given.error = probe->calling ? -ETIMEDOUT : unasked;
		probe->newest.time_ns = 0;
		link = &probe->next;
	}
	prober->round++;
	prober->queue.count = prober->taken = prober->awaited = 0;
	prober->moved_ns = 0;
}

void mount_prober_run(struct mount_prober *prober, const struct isotop_scan *scan,
		      int64_t deadline_ns)
{
	struct thread *threads[MOST_CALLS];
	size_t count = 0;

	pthread_mutex_lock(&prober->lock);
	while ((prober->awaited || next_probe(prober)) && !isotop_scan_cancelled(scan)) {
		int64_t now_ns = isotop_now_ns();

		if (now_ns >= deadline_ns)
			break;
		if (next_probe(prober) && count < MOST_CALLS &&
		    (!count || now_ns - prober->moved_ns >= STANDSTILL_NS) &&
		    thread_start("isotop-statfs", work_through_queue, prober, &threads[count]) ==
			    0) {
			/* The thread cannot end before this, as it needs the lock. */
			reference_take(&prober->references);
			prober->moved_ns = now_ns;
			count++;
		}
		condition_wait(&prober->answered, &prober->lock, now_ns + STANDSTILL_NS);
	}

	bool all_returned = !prober->awaited;

	end_round(prober);
	pthread_mutex_unlock(&prober->lock);
	for (size_t i = 0; i < count; i++)
		thread_finish(threads[i], all_returned ? NO_DEADLINE : 0);
}
