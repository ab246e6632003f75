plain_tests += [
  'util/test_util',
]
