foreach name : ['arrow', 'damage', 'older_format', 'round_trip', 'times']
  program = executable('record_test_' + name, 'test_' + name + '.c', 'recordings.c',
    dependencies: test_dep,
  )
  test('record_' + name, program, suite: 'record', timeout: 300)
endforeach
