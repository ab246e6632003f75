library_sources += files(
  'command_line.c',
  'commands.c',
  'memory_detail.c',
  'oom.c',
  'process_detail.c',
  'program_name.c',
  'threads.c',
  'users.c',
)
