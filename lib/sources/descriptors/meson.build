library_sources += files(
  'descriptor_reader.c',
  'descriptors.c',
  'file_locks.c',
  'flock_wait.c',
  'inspection.c',
  'lock_line.c',
  'open_files.c',
  'overlay.c',
  'pipes.c',
)
