# The command's parser, made to come back where it would exit. See arguments.c.
fuzzed_cli = static_library('fuzzed-cli',
  files('../../cli/arguments.c', '../../cli/fail.c', '../../cli/flags.c', '../../cli/human.c'),
  c_args: [
    '-D_Exit=cli_exit',
    '-Dfree=cli_free',
    '-Dreallocarray=cli_reallocarray',
    '-Disotop_options_new=cli_options_new',
  ],
  include_directories: public_include,
  build_by_default: false,
)

# The targets. For each function in the list, they define __wrap_NAME, which is called in its place.
fuzz_wraps = []
foreach name : [
  'allocated',
  'draft_close',
  'clock_gettime',
  'clock_nanosleep',
  'fstatfs64',
  'mnl_socket_bind',
  'mnl_socket_recvfrom',
  'mnl_socket_sendto',
  'nvml_open',
]
  fuzz_wraps += '-Wl,--wrap=' + name
endforeach
fuzz_dep = declare_dependency(
  sources: files(
    'arguments.c',
    'driver.c',
    'feeds.c',
    'formats.c',
    'fuzz.c',
    'hurry.c',
    'machine.c',
    'machine_parsers.c',
    'own_proc.c',
    'parsers.c',
    'recording.c',
    'process_files.c',
    'settings.c',
    'writers.c',
  ),
  dependencies: internal_dep,
  include_directories: include_directories('.'),
  link_args: fuzz_wraps,
  link_with: fuzzed_cli,
)

# tests/fuzz/run adds the sanitizers, and coverage, which the targets themselves do not need.
if get_option('fuzz')
  executable('isotop-fuzz', 'main.c',
    c_args: '-fno-sanitize=fuzzer-no-link',
    dependencies: fuzz_dep,
    link_args: '-fsanitize=fuzzer',
  )
endif

if cmocka.found()
  test('fuzz_inputs',
    executable('test_fuzz_inputs', 'test_fuzz_inputs.c', dependencies: [test_dep, fuzz_dep]),
    suite: 'fuzz',
    timeout: 300,
  )
endif
