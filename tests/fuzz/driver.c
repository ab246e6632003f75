/*
 * A made-up NVML. Its answers are the numbers of a text, and 0 after the last. Each call takes its
 * code and then its results; a list's are its length, and a pid and a size for each process.
 */
#include "fuzz.h"
#include "sources/gpu/nvml.h"

#define MOST_GPUS 4
#define MOST_ROOM (1 << 22)

/* Those of the first version of the lists, and of the later ones. */
#define SHORT_RECORD 16
#define LONG_RECORD 24

WRAPPED(nvml_open);

static const char *answers;
static struct vector listed = { .item_size = sizeof(struct nvml_process) };

void driver_load(const char *text)
{
	answers = text;
	vector_free(&listed);
}

static uint64_t next_number(void)
{
	char *end;
	uint64_t number = strtoull(answers + strcspn(answers, "-0123456789"), &end, 10);

	answers = end + (*end != '\0');
	return number;
}

/* NVML's codes are not negative. */
static int next_code(void)
{
	return (uint16_t)next_number();
}

static int count_devices(unsigned *count)
{
	int code = next_code();

	*count = next_number() % (MOST_GPUS + 1);
	return code;
}

static int find_by_index(unsigned index, struct nvml_device **device)
{
	return next_code();
}

static int find_by_address(const char *address, struct nvml_device **device)
{
	return next_code();
}

/* One letter, so many times. It may leave no room for a NUL. */
static int give_name(struct nvml_device *device, char *name, unsigned size)
{
	int code = next_code();
	uint64_t length = next_number();

	memset(name, (uint8_t)next_number(), LEAST(length, size));
	return code;
}

static int give_memory(struct nvml_device *device, struct nvml_memory *memory)
{
	int code = next_code();

	memory->total = next_number();
	memory->used = next_number();
	return code;
}

static int give_memory_v2(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
	int code = next_code();

	memory->total = next_number();
	memory->used = next_number();
	return code;
}

/* The length need not fit the room, whatever the code says. */
static int give_list(unsigned *count, char *records, size_t record_size)
{
	unsigned room = *count;
	int code = next_code();

	check(room > 0 && room <= MOST_ROOM);
	*count = (unsigned)next_number();
	memset(records + (room - 1) * record_size, 0xff, record_size);
	for (size_t i = 0; !code && i < LEAST(*count, room); i++) {
		struct nvml_process *process = vector_push(&listed);

		check(process);
		process->pid = (uint32_t)next_number();
		process->used_bytes = next_number();
		memcpy(records + i * record_size, process, sizeof(*process));
	}
	return code;
}

static int give_short_records(struct nvml_device *device, unsigned *count, void *records)
{
	return give_list(count, records, SHORT_RECORD);
}

static int give_long_records(struct nvml_device *device, unsigned *count, void *records)
{
	return give_list(count, records, LONG_RECORD);
}

static const struct nvml driver = {
	.device_count = count_devices,
	.device_by_index = find_by_index,
	.device_by_address = find_by_address,
	.name = give_name,
	.memory = give_memory,
	.memory_v2 = give_memory_v2,
	.lists = { { give_long_records, LONG_RECORD }, { give_short_records, SHORT_RECORD } },
};

bool __wrap_nvml_open(struct nvml *nvml, const char *name, struct buffer *reason)
{
	if (answers)
		*nvml = driver;
	else
		buffer_add(reason, "this machine has no NVML");
	return answers != NULL;
}

bool fuzz_nvml(struct input input)
{
	CLEANUP(vector_free) struct vector processes = VECTOR(struct nvml_process);

	driver_load(input.text);

	int code = nvml_list_processes(&driver, NULL, &processes);

	check(code >= 0 && processes.count == listed.count);
	for (size_t i = 0; i < processes.count; i++) {
		const struct nvml_process *taken = vector_at(&processes, i);
		const struct nvml_process *given = vector_at(&listed, i);

		check(taken->pid == given->pid && taken->used_bytes == given->used_bytes);
	}
	driver_load(NULL);
	return code == 0 && processes.count > 0;
}
