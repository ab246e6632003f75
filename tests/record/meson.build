foreach name : ['arrow', 'damage', 'older_format', 'round_trip', 'times']
  program = executable('record_test_' + name, 'test_' + name + '.c', 'recordings.c',
    dependencies: test_dep,
  )
  test('record_' + name, program, suite: 'record', timeout: 300)
endforeach

test('record_sync',
  executable('record_test_sync', 'test_sync.c', 'recordings.c',
    dependencies: test_dep,
    link_args: '-Wl,--wrap=fdatasync,--wrap=isotop_now_ns',
  ),
  suite: 'record',
  timeout: 300,
)
