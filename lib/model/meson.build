library_sources += files(
  'identity_set.c',
  'options.c',
  'packed_rows.c',
  'result.c',
  'row.c',
  'schema.c',
  'schema_check.c',
  'schema_lookup.c',
  'schema_relations.c',
  'snapshot.c',
  'snapshot_builder.c',
  'snapshot_rows.c',
)
