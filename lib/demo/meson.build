library_sources += files(
  'demo.c',
  'demo_machine.c',
  'demo_pipes.c',
)
