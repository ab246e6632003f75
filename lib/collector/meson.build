library_sources += files(
  'collector.c',
  'controls.c',
  'inline_sources.c',
  'one_question.c',
  'registry.c',
  'rejoin.c',
  'settle.c',
  'totals.c',
  'totals_groups.c',
  'totals_ledger.c',
  'totals_rules.c',
)
