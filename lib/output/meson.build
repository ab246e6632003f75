library_sources += files(
  'csv.c',
  'describe.c',
  'json.c',
  'prometheus.c',
  'write.c',
)
