# These tests see each allocation that the library makes, and can make it fail.
allocator_dep = declare_dependency(
  sources: 'allocator.c',
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup,--wrap=strndup,--wrap=free',
)

foreach name : ['exhaustion', 'lifecycle', 'churn', 'reuse_storm', 'hangs', 'host']
  program = executable('faults_test_' + name, 'test_' + name + '.c', 'marked.c', dependencies: [test_dep, allocator_dep])
  test(name, program, suite: 'faults', timeout: 900)
endforeach

executable('hang_file', 'hang_file.c', dependencies: test_dep)
