library_sources += files(
  'cpus.c',
  'kernel_stat.c',
  'lineage.c',
  'machine_files.c',
  'process_read.c',
  'process_reader.c',
  'process_row.c',
  'process_table.c',
  'scope.c',
  'system.c',
)
