cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject() or get_option('wheel')))
if not cmocka.found()
  subdir_done()
endif

test_args = [
  '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
]
support = static_library('support',
  files(
    'support/child.c',
    'support/frame_paths.c',
    'support/fuse.c',
    'support/geoip.c',
    'support/holding.c',
    'support/main_thread.c',
    'support/network.c',
    'support/opens.c',
    'support/probe.c',
    'support/sampling.c',
    'support/sandbox.c',
    'support/story.c',
    'support/support.c',
    'support/written_proc.c',
  ),
  c_args: test_args,
  dependencies: [cmocka, internal_dep],
)
test_dep = declare_dependency(
  compile_args: test_args,
  link_with: support,
  dependencies: [cmocka, internal_dep],
  include_directories: include_directories('.'),
)

subdir('abi')
subdir('faults')
subdir('fuzz')
subdir('gpu')
subdir('vm')

foreach name : [
  'bpf/test_bpf_load',
  'bpf/test_bpf_tasks',
  'bpf/test_bpf_walk',
  'core/test_collector',
  'core/test_demand',
  'core/test_join',
  'core/test_merge_property',
  'core/test_options',
  'core/test_scan_rows',
  'core/test_stuck_scans',
  'frame/test_frame_paths',
  'frame/test_proc_fixtures',
  'frame/test_process_rates',
  'frame/test_process_table',
  'frame/test_scope',
  'output/test_demo',
  'output/test_query',
  'output/test_write',
  'sources/test_cgroups',
  'sources/test_commands',
  'sources/test_descriptors',
  'sources/test_file_locks',
  'sources/test_interrupts',
  'sources/test_locations',
  'sources/test_memory_detail',
  'sources/test_oom',
  'sources/test_open_files',
  'sources/test_pipes',
  'sources/test_process_detail',
  'sources/test_socket_namespaces',
  'sources/test_socket_parsers',
  'sources/test_socket_traffic',
  'sources/test_sockets',
  'sources/test_threads',
  'streams/test_event_mechanisms',
  'streams/test_journal',
  'streams/test_kernel_messages',
  'streams/test_life_events',
  'streams/test_sample_diff',
  'util/test_util',
]
  suite = name.split('/')[0]
  program = executable(name.underscorify(), name + '.c', dependencies: test_dep)
  test(name.split('/test_')[1], program, suite: suite, timeout: 300)
endforeach

test('equal_clocks',
  executable('frame_test_equal_clocks', 'frame/test_equal_clocks.c', dependencies: test_dep, link_args: '-Wl,--wrap=clock_process_cpu'),
  suite: 'frame',
  timeout: 300,
)
