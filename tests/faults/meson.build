# These tests see each allocation that the library makes, and can make it fail.
allocator_dep = declare_dependency(
  sources: 'allocator.c',
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup,--wrap=strndup,--wrap=free',
)

foreach name : ['exhaustion', 'frugality', 'lifecycle', 'churn', 'reuse_storm', 'hangs', 'helper', 'mmap_lock', 'many_descriptors', 'host', 'user_namespace']
  program = executable('faults_test_' + name, 'test_' + name + '.c', 'marked.c', dependencies: [test_dep, allocator_dep])
  test(name, program, suite: 'faults', timeout: 900)
endforeach

test('large_pages',
  executable('faults_test_large_pages', 'test_large_pages.c', dependencies: test_dep, link_args: '-Wl,--wrap=sysconf'),
  suite: 'faults',
  timeout: 300,
)

executable('hang_file', 'hang_file.c', dependencies: test_dep)
