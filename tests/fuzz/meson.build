targets = []
foreach name : ['formats', 'fuzz', 'machine', 'parsers', 'settings', 'writers']
  targets += files('../../fuzz' / name + '.c')
endforeach

test('fuzz_inputs',
  executable('test_fuzz_inputs', 'test_fuzz_inputs.c', targets,
    dependencies: test_dep,
    include_directories: '../../fuzz',
  ),
  suite: 'fuzz',
  timeout: 300,
)
