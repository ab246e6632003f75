library_sources += files(
  'merge.c',
  'options.c',
  'result.c',
  'roster.c',
  'row.c',
  'schema.c',
  'schema_check.c',
  'schema_lookup.c',
  'snapshot.c',
  'snapshot_rows.c',
)
