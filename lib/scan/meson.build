library_sources += files(
  'budget.c',
  'driver.c',
  'driver_lookup.c',
  'driver_read.c',
  'due.c',
  'progress.c',
  'run_clocks.c',
  'scan.c',
  'scan_rows.c',
  'scan_seal.c',
  'stuck.c',
  'visit.c',
)
