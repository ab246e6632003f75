library_sources += files(
  'arrow.c',
  'arrow_column.c',
  'csv.c',
  'describe.c',
  'json.c',
  'prometheus.c',
  'write.c',
)
