plain_tests += [
  'os/test_portability',
]
