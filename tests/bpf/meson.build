plain_tests += [
  'bpf/test_bpf_connections',
  'bpf/test_bpf_load',
  'bpf/test_bpf_seccomp',
  'bpf/test_bpf_tasks',
  'bpf/test_bpf_walk',
]

if has_bpf_programs
  plain_tests += ['bpf/test_type_excerpt']
  object = custom_target(
    input: 'programs/forks.c',
    output: 'forks.bpf.o',
    depfile: 'forks.bpf.d',
    command: [bpf_compile, '@INPUT@'],
  )
  embedded = custom_target(input: object, output: 'embedded_forks.c', command: bpf_embed, capture: true)
  test('bpf_features',
    executable('bpf_test_bpf_features', 'test_bpf_features.c', embedded, dependencies: test_dep),
    suite: 'bpf',
    timeout: 300,
  )
  # Never built. It puts the file into compile_commands.json.
  static_library('forks-unbuilt', 'programs/forks.c', c_args: internal_args, build_by_default: false)
endif
