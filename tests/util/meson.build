plain_tests += [
  'util/test_rate_table',
  'util/test_util',
]
