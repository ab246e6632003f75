plain_tests += [
  'output/test_built',
  'output/test_demo',
  'output/test_query',
  'output/test_write',
]
