library_sources += files(
  'background.c',
  'background_options.c',
  'cpu_budget.c',
  'cycle.c',
  'demand.c',
  'extras.c',
  'health.c',
  'pace.c',
  'worker.c',
)
