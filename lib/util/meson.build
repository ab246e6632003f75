library_sources += files(
  'arena.c',
  'buffer.c',
  'fields.c',
  'map.c',
  'names.c',
  'rate.c',
  'text.c',
  'utf8.c',
  'vector.c',
)
