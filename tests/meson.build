tests = get_option('tests').disable_auto_if(meson.is_subproject() or get_option('wheel'))
tests = tests.require(has_every_library, error_message: 'the tests need every optional library')
cmocka = dependency('cmocka', required: tests)
libcap = dependency('libcap', required: get_option('fuzz') ? true : tests)

if get_option('bench')
  subdir('bench')
endif
if not libcap.found()
  subdir_done()
endif
# The tests and the fuzzers drop capabilities.
internal_dep = declare_dependency(dependencies: [internal_dep, libcap])
if not cmocka.found()
  subdir('fuzz')
  subdir_done()
endif

test_args = [
  '-iquote', meson.current_source_dir(),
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
    'support/own_maps.c',
    'support/probe.c',
    'support/sampling.c',
    'support/sandbox.c',
    'support/story.c',
    'support/support.c',
    'support/written_proc.c',
  ),
  c_args: test_args,
  implicit_include_directories: false,
  dependencies: [cmocka, internal_dep],
)
test_dep = declare_dependency(
  compile_args: test_args,
  link_with: support,
  dependencies: [cmocka, internal_dep],
)

subdir('abi')
subdir('faults')
subdir('fuzz')
subdir('gpu')
subdir('record')
subdir('vm')

# Each of these folders lists its programs that need nothing special.
plain_tests = []
subdir('bpf')
subdir('core')
subdir('frame')
subdir('os')
subdir('output')
subdir('sources')
subdir('streams')
subdir('util')

foreach name : plain_tests
  suite = name.split('/')[0]
  program = executable(name.underscorify(), name + '.c',
    dependencies: test_dep,
    implicit_include_directories: false,
  )
  test(name.split('/test_')[1], program, suite: suite, timeout: 300)
endforeach
