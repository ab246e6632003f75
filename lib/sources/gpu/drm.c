#include "sources/gpu/drm.h"

#include "sources/descriptors/inspection.h"
#include "util/map.h"
#include "util/text.h"

#define NODES "class/drm"

/* Drivers give any of these for each region, and the first is the closest to what is in use. */
static const char *const measures[] = { "drm-resident-", "drm-memory-", "drm-total-" };

static bool parse_size(const char *cursor, uint64_t *bytes)
{
	if (!text_unsigned(&cursor, bytes))
		return false;

	uint64_t unit = text_skip(&cursor, "KiB") ? 1 << 10 :
			text_skip(&cursor, "MiB") ? 1 << 20 :
						    1;

	return !__builtin_mul_overflow(*bytes, unit, bytes);
}

/* Add up the regions of the GPU's own memory, or if it has none, all of them. */
static bool parse_measure(const char *text, const char *measure, uint64_t *out)
{
	uint64_t sums[2] = { 0 };
	bool found[2] = { false };

	for (const char *line = text; line; line = text_next_line(line)) {
		const char *region = line;
		uint64_t bytes;

		/* "drm-total-cycles-ENGINE" is time, and not a region. */
		if (!text_skip(&region, measure) || text_skip(&region, "cycles-"))
			continue;

		const char *value = region + strcspn(region, ":\n");
		bool own = text_skip(&region, "vram") || text_skip(&region, "local");

		if (*value != ':' || !parse_size(value + 1, &bytes))
			continue;
		sums[own] += bytes;
		found[own] = true;
	}
	*out = sums[found[true]];
	return found[true] || found[false];
}

bool drm_client_parse(const char *text, struct drm_client *client)
{
	const char *device = text_find_key(text, "drm-pdev");

	if (!device)
		device = text_find_key(text, "drm-driver");
	if (!device || !text_field(text, "drm-client-id", &client->id))
		return false;
	client->device = hash_bytes(device, strcspn(device, "\n"));
	for (size_t i = 0; i < COUNT_OF(measures); i++) {
		if (parse_measure(text, measures[i], &client->bytes))
			return true;
	}
	return false;
}

static const char *uevent_value(struct isotop_scan *scan, const char *text, const char *key)
{
	for (const char *line = text; line; line = text_next_line(line)) {
		if (text_skip(&line, key))
			return isotop_scan_string(scan, line, strcspn(line, "\n"));
	}
	return "";
}

/* Open the device behind a node such as "renderD128", and read its uevent. */
static int open_device(const struct isotop_scan *scan, const char *node, struct buffer *uevent)
{
	buffer_clear(uevent);
	buffer_format(uevent, NODES "/%s/device", node);

	int device = uevent->failed ? -ENOMEM :
				      file_open_directory(scan_procfs(scan)->sys_fd, uevent->text);
	int error = device < 0 ? device : file_read_record(device, "uevent", uevent);

	if (error)
		close_fd(&device);
	return error ? error : device;
}

/* NVIDIA's own driver has nodes too, but tells only NVML of its memory. */
static bool is_nvidia(const struct buffer *uevent)
{
	return strstr(uevent->text, "DRIVER=nvidia\n") != NULL;
}

/* Only amdgpu has these files. */
static void describe(struct isotop_scan *scan, int device, struct isotop_gpu *gpu,
		     struct buffer *text)
{
	int64_t total = 0;
	int64_t used = 0;
	int error = file_read_number(device, "mem_info_vram_total", &total);

	gpu->memory_state =
		error_state(error ? error : file_read_number(device, "mem_info_vram_used", &used));
	if (gpu->memory_state == ISOTOP_STATE_KNOWN && (used < 0 || used > total))
		gpu->memory_state = ISOTOP_STATE_UNREADABLE;
	gpu->memory_total_bytes = (uint64_t)total;
	gpu->memory_used_bytes = (uint64_t)used;
	gpu->name_state = error_state(file_read_record(device, "product_name", text));
	gpu->name = isotop_scan_string(scan, buffer_text(text), strcspn(buffer_text(text), "\n"));
	if (gpu->name_state == ISOTOP_STATE_KNOWN && !*gpu->name)
		gpu->name_state = ISOTOP_STATE_UNSUPPORTED;
}

int drm_add_gpus(struct isotop_scan *scan)
{
	CLEANUP(directory_close) struct directory nodes;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct directory_entry node;
	int count = 0;

	directory_open(&nodes, scan_procfs(scan)->sys_fd, NODES);
	while (directory_next(&nodes, &node)) {
		/* A device with no render node only drives a display. */
		CLEANUP(close_fd)
		int device = strncmp(node.name, "renderD", strlen("renderD")) ?
				     -ENOENT :
				     open_device(scan, node.name, &text);

		if (error_is_exhaustion(device))
			return device;
		if (device < 0 || is_nvidia(&text))
			continue;

		const char *driver = uevent_value(scan, text.text, "DRIVER=");

		/* amdgpu adds such a node for each partition that a GPU could be split into. */
		if (!*driver)
			continue;

		struct isotop_gpu *gpu =
			gpu_add(scan, driver, uevent_value(scan, text.text, "PCI_SLOT_NAME="),
				gpu_is_suspended(device));

		if (!gpu)
			return -ENOMEM;
		/* These reads go to the driver, which may be resetting its GPU. */
		if (!gpu->suspended && scan_enter_shared(scan, "the GPUs' memory in sysfs"))
			describe(scan, device, gpu, &text);
		isotop_scan_leave(scan);
		count++;
	}
	return error_is_exhaustion(nodes.error) ? nodes.error : count;
}

/* -ENOENT if there is nothing to count. */
static int read_client(struct isotop_scan *scan, size_t process, int32_t fd, const char *node,
		       struct drm_client *client)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(close_fd) int device = open_device(scan, node, &text);

	if (error_is_exhaustion(device))
		return device;
	if (device >= 0 && is_nvidia(&text))
		return -ENOENT;
	/* Some drivers wake their GPU to write fdinfo. */
	if (device >= 0 && gpu_is_suspended(device))
		return -EAGAIN;

	CLEANUP(close_fd) int infos = descriptors_open_folder(scan, process, "fdinfo");
	int error = infos < 0 ? infos : file_read_record(infos, fd_name(fd).text, &text);

	if (error || drm_client_parse(text.text, client))
		return error;
	isotop_scan_explain(
		scan, "the driver of /dev/dri/%s gives no memory in fdinfo: a newer kernel may",
		node);
	return -EOPNOTSUPP;
}

int drm_read_process(struct isotop_scan *scan, size_t process, struct gpu_use *use)
{
	CLEANUP(map_free) struct map seen = MAP(uint64_t[2], bool);
	struct descriptors list = descriptors_of(scan, process);

	for (size_t i = 0; i < list.device_count && !isotop_scan_cancelled(scan); i++) {
		const char *node = list.devices[i].path;
		struct drm_client client = { 0 };

		if (!text_skip(&node, "/dev/dri/") || strchr(node, '/'))
			continue;

		int error = isotop_scan_enter(scan, process) ?
				    read_client(scan, process, list.devices[i].fd, node, &client) :
				    -EBUSY;

		isotop_scan_leave(scan);
		if (error_is_exhaustion(error))
			return error;
		if (error && !error_is_exit(error))
			use->gap = error_state(error);
		if (error)
			continue;

		/* Duplicates of a descriptor are one client. */
		bool *counted = map_insert(&seen, (uint64_t[]){ client.device, client.id });

		if (!counted)
			return -ENOMEM;
		use->bytes += *counted ? 0 : client.bytes;
		*counted = true;
	}
	return 0;
}
