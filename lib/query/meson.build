library_sources += files(
  'filter.c',
  'group.c',
  'holding.c',
  'plan.c',
  'query.c',
  'query_set.c',
  'selection.c',
)
