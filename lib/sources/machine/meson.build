library_sources += files(
  'cgroup_figures.c',
  'cgroup_io.c',
  'cgroups.c',
  'interrupt_line.c',
  'interrupts.c',
  'irq_affinity.c',
  'oom_kills.c',
)
