library_sources += files(
  'budget.c',
  'scan.c',
  'scan_rows.c',
  'scan_seal.c',
)
