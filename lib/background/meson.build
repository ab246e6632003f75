library_sources += files(
  'background.c',
  'cycle.c',
  'demand.c',
  'extras.c',
  'health.c',
  'worker.c',
)
