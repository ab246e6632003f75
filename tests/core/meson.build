plain_tests += [
  'core/test_collector',
  'core/test_controls',
  'core/test_demand',
  'core/test_due',
  'core/test_join',
  'core/test_merge_property',
  'core/test_options',
  'core/test_pace',
  'core/test_scan_rows',
  'core/test_stuck_scans',
  'core/test_totals',
  'core/test_version',
]
