plain_tests += [
  'output/test_demo',
  'output/test_query',
  'output/test_write',
]
