library_sources += files(
  'device.c',
  'drm.c',
  'engines.c',
  'gpu_memory.c',
  'gpu_usage.c',
  'nvidia.c',
  'nvidia_usage.c',
  'nvml.c',
)
