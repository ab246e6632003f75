library_sources += files(
  'budget.c',
  'rate_table.c',
  'scan.c',
  'scan_rows.c',
  'scan_seal.c',
)
