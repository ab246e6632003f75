library_sources += files(
  'demo.c',
  'demo_machine.c',
)
