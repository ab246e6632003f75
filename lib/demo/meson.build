library_sources += files(
  'demo.c',
  'demo_cgroup_detail.c',
  'demo_disks.c',
  'demo_filesystems.c',
  'demo_gpu_usage.c',
  'demo_interfaces.c',
  'demo_hooks.c',
  'demo_machine.c',
  'demo_pipes.c',
  'demo_sensors.c',
  'demo_system_detail.c',
)
