#include "sources/gpu/device.h"

#include "util/text.h"

bool gpu_is_suspended(int device)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	int error = file_read_record(device, "power/runtime_status", &status);
	const char *cursor = buffer_text(&status);

	/* "suspended" or "suspending". If we cannot look, it is safer not to ask the GPU. */
	return error ? error_is_exhaustion(error) : text_skip(&cursor, "suspend");
}

struct isotop_gpu *gpu_add(struct isotop_scan *scan, const char *driver, const char *pci_address,
			   bool suspended)
{
	struct isotop_gpu *gpu = isotop_scan_add(scan, GPU_ROWS, ISOTOP_NO_PROCESS);

	if (!gpu)
		return NULL;
	gpu->driver = driver;
	gpu->pci_address = pci_address;
	gpu->pci_address_state = *pci_address ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	gpu->suspended = suspended;
	gpu->name_state = ISOTOP_STATE_UNREADABLE;
	gpu->memory_state = ISOTOP_STATE_UNREADABLE;
	if (suspended)
		isotop_scan_explain(scan, "%s GPU%s%s is suspended, and is left asleep", driver,
				    *pci_address ? " " : "", pci_address);
	return gpu;
}
