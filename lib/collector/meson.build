library_sources += files(
  'collector.c',
  'inline_sources.c',
  'registry.c',
)
