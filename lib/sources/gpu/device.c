#include "sources/gpu/device.h"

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
