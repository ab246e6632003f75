library_sources += files(
  'collector.c',
  'controls.c',
  'inline_sources.c',
  'one_question.c',
  'registry.c',
  'rejoin.c',
  'settle.c',
)
