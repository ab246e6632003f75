#include "sources/gpu/drm.h"

#include <stdio.h>

#include "sources/descriptors/inspection.h"
#include "sources/machine/sysfs.h"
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

static bool parse_identity(const char *text, struct drm_client *client)
{
	const char *device = text_find_key(text, "drm-pdev");

	if (!device)
		device = text_find_key(text, "drm-driver");
	if (!device || !text_field(text, "drm-client-id", &client->id))
		return false;
	client->device = hash_bytes(device, strcspn(device, "\n"));
	return true;
}

static bool parse_memory(const char *text, uint64_t *bytes)
{
	for (size_t i = 0; i < COUNT_OF(measures); i++) {
		if (parse_measure(text, measures[i], bytes))
			return true;
	}
	return false;
}

bool drm_client_parse(const char *text, struct drm_client *client)
{
	return parse_identity(text, client) && parse_memory(text, &client->bytes);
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

/* A device with no render node only drives a display. */
static int open_render_device(const struct isotop_scan *scan, const char *node,
			      struct buffer *uevent)
{
	return strncmp(node, "renderD", strlen("renderD")) == 0 ? open_device(scan, node, uevent) :
								  -ENOENT;
}

/* NVIDIA's own driver has nodes too, but tells only NVML of its memory. */
static bool is_nvidia(const struct buffer *uevent)
{
	return strstr(uevent->text, "DRIVER=nvidia\n") != NULL;
}

/* Announce reads that go to a GPU's driver, which may be resetting the GPU. */
static bool enter_gpu(struct isotop_scan *scan, const char *pci_address, const char *other_name)
{
	char name[64];
	int length =
		snprintf(name, sizeof(name), "GPU %.50s", *pci_address ? pci_address : other_name);

	return scan_enter_shared(scan, isotop_scan_string(scan, name, (size_t)length));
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
		CLEANUP(close_fd) int device = open_render_device(scan, node.name, &text);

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
				sysfs_is_suspended(device));

		if (!gpu)
			return -ENOMEM;
		if (!gpu->suspended && enter_gpu(scan, gpu->pci_address, driver))
			describe(scan, device, gpu, &text);
		isotop_scan_leave(scan);
		count++;
	}
	return error_is_exhaustion(nodes.error) ? nodes.error : count;
}

/* The first chip of the device is the GPU's own. amdgpu calls its power a mean on older GPUs. */
static void read_chip(struct sysfs *sysfs, int device, struct isotop_gpu_load *load)
{
	CLEANUP(directory_close) struct directory chips;
	struct directory_entry entry;

	sysfs_note(sysfs, directory_open(&chips, device, "hwmon"));

	CLEANUP(close_fd)
	int chip = directory_next(&chips, &entry) ? file_open_directory(chips.fd, entry.name) :
						    -ENOENT;

	load->temperature_state =
		sysfs_number(sysfs, chip, "temp1_input", 1e3, &load->temperature_celsius);
	load->power_state = sysfs_number(sysfs, chip, "power1_average", 1e6, &load->power_watts);
	if (load->power_state != ISOTOP_STATE_KNOWN)
		load->power_state =
			sysfs_number(sysfs, chip, "power1_input", 1e6, &load->power_watts);
}

static bool is_node_of(struct isotop_scan *scan, const char *uevent, const struct isotop_gpu *gpu)
{
	return strcmp(uevent_value(scan, uevent, "DRIVER="), gpu->driver) == 0 &&
	       strcmp(uevent_value(scan, uevent, "PCI_SLOT_NAME="), gpu->pci_address) == 0;
}

int drm_read_load(struct isotop_scan *scan, const struct isotop_gpu *gpu,
		  struct isotop_gpu_load *load)
{
	CLEANUP(directory_close) struct directory nodes;
	CLEANUP(sysfs_free) struct sysfs sysfs = { scan };
	struct directory_entry node;

	sysfs_note(&sysfs, directory_open(&nodes, scan_procfs(scan)->sys_fd, NODES));
	while (directory_next(&nodes, &node)) {
		CLEANUP(close_fd)
		int device = sysfs_note(&sysfs, open_render_device(scan, node.name, &sysfs.text));

		if (device < 0 || !is_node_of(scan, sysfs.text.text, gpu))
			continue;
		if (!sysfs_is_suspended(device) && enter_gpu(scan, gpu->pci_address, gpu->driver)) {
			load->busy_state = sysfs_number(&sysfs, device, "gpu_busy_percent", 1,
							&load->busy_percent);
			read_chip(&sysfs, device, load);
		}
		isotop_scan_leave(scan);
		break;
	}
	return sysfs.exhausted;
}

/* Read the fdinfo of a descriptor of a node. -ENOENT if there is nothing to count. */
static int read_client(struct isotop_scan *scan, size_t process, int32_t fd, const char *node,
		       struct buffer *text)
{
	CLEANUP(close_fd) int device = open_device(scan, node, text);

	if (error_is_exhaustion(device))
		return device;
	if (device >= 0 && is_nvidia(text))
		return -ENOENT;
	/* Some drivers wake their GPU to write fdinfo. */
	if (device >= 0 && sysfs_is_suspended(device))
		return -EAGAIN;

	const char *address = device < 0 ? "" : uevent_value(scan, text->text, "PCI_SLOT_NAME=");
	const char *driver = device < 0 ? "" : uevent_value(scan, text->text, "DRIVER=");
	CLEANUP(close_fd)
	int infos = isotop_scan_enter(scan, process) ?
			    descriptors_open_folder(scan, process, "fdinfo") :
			    -EBUSY;

	if (infos < 0)
		return infos;
	/* A GPU that hangs does so for all its clients, and should cost one worker. */
	return enter_gpu(scan, address, *driver ? driver : node) ?
		       file_read_record(infos, fd_name(fd).text, text) :
		       -EBUSY;
}

/* Duplicates of a descriptor are one client. */
static int visit_once(const char *fdinfo, struct map *seen, drm_visit *visit, void *data)
{
	struct drm_client client = { 0 };

	if (!parse_identity(fdinfo, &client))
		return -EOPNOTSUPP;

	bool *visited = map_insert(seen, (uint64_t[]){ client.device, client.id });

	if (!visited || *visited)
		return visited ? 0 : -ENOMEM;
	*visited = true;
	return visit(fdinfo, &client, data);
}

int drm_visit_clients(struct isotop_scan *scan, size_t process, drm_visit *visit, void *data,
		      enum isotop_state *gap)
{
	CLEANUP(map_free) struct map seen = MAP(uint64_t[2], bool);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct descriptors list = descriptors_of(scan, process);

	for (size_t i = 0; i < list.device_count && !isotop_scan_cancelled(scan); i++) {
		const char *node = list.devices[i].path;

		if (!text_skip(&node, "/dev/dri/") || strchr(node, '/'))
			continue;

		int error = read_client(scan, process, list.devices[i].fd, node, &text);

		isotop_scan_leave(scan);
		if (!error)
			error = visit_once(text.text, &seen, visit, data);
		if (error_is_exhaustion(error))
			return error;
		if (error == -EOPNOTSUPP)
			isotop_scan_explain(
				scan,
				"the driver of /dev/dri/%s gives no such figure in fdinfo: a newer kernel may",
				node);
		if (error && !error_is_exit(error))
			*gap = error_state(error);
	}
	return 0;
}

static int add_memory(const char *fdinfo, const struct drm_client *client, void *data)
{
	struct gpu_use *use = data;
	uint64_t bytes;

	if (!parse_memory(fdinfo, &bytes))
		return -EOPNOTSUPP;
	use->bytes += bytes;
	return 0;
}

int drm_read_process(struct isotop_scan *scan, size_t process, struct gpu_use *use)
{
	return drm_visit_clients(scan, process, add_memory, use, &use->gap);
}
