library_sources += files(
  'identity_set.c',
  'merge.c',
  'options.c',
  'result.c',
  'row.c',
  'schema.c',
  'schema_check.c',
  'schema_lookup.c',
  'snapshot.c',
  'snapshot_rows.c',
)
