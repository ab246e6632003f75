plain_tests += [
  'frame/test_columns',
  'frame/test_covered_files',
  'frame/test_cpu_accounting',
  'frame/test_emulated_proc',
  'frame/test_frame_paths',
  'frame/test_proc_fixtures',
  'frame/test_process_rates',
  'frame/test_process_table',
  'frame/test_reaping',
  'frame/test_scope',
  'frame/test_sizes',
  'frame/test_stuck_exec',
]

test('equal_clocks',
  executable('frame_test_equal_clocks', 'test_equal_clocks.c', dependencies: test_dep, link_args: '-Wl,--wrap=clock_process_cpu'),
  suite: 'frame',
  timeout: 300,
)
