library_sources += files(
  'column_words.c',
  'computed.c',
  'filter.c',
  'forest.c',
  'group.c',
  'holding.c',
  'plan.c',
  'query.c',
  'query_set.c',
  'selection.c',
)
