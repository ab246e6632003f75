library_sources += files(
  'device.c',
  'drm.c',
  'gpu_memory.c',
  'nvidia.c',
  'nvml.c',
)
