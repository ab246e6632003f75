test('fuzz_inputs',
  executable('test_fuzz_inputs', 'test_fuzz_inputs.c', dependencies: [test_dep, fuzz_dep]),
  suite: 'fuzz',
  timeout: 300,
)
