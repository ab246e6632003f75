library_sources = []
# Private headers are found only by #include "...", so that none can hide one of the system's.
internal_args = ['-iquote', meson.current_source_dir()]
library_args = ['-DISOTOP_VERSION="@0@"'.format(meson.project_version())]
library_deps = [
  dependency('threads'),
  dependency('libcap'),
  dependency('libmaxminddb'),
  dependency('libmnl'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

subdir('background')
subdir('bpf')
subdir('collector')
subdir('demo')
subdir('frame')
subdir('model')
subdir('os')
subdir('output')
subdir('query')
subdir('scan')
subdir('sources/descriptors')
subdir('sources/gpu')
subdir('sources/machine')
subdir('sources/process')
subdir('sources/sockets')
subdir('streams')
subdir('util')

# Compiled once, for both libraries and for the tests, which also call what is not exported.
internal = static_library('isotop-internal', library_sources,
  c_args: [internal_args, library_args],
  dependencies: library_deps,
  include_directories: public_include,
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal,
  compile_args: internal_args,
  dependencies: library_deps,
  include_directories: public_include,
)

# nodelete: a thread that was left behind in a stuck read must find its code when it returns.
shared = shared_library('isotop',
  link_whole: internal,
  dependencies: library_deps,
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'isotop.map'],
  link_depends: 'isotop.map',
  version: meson.project_version(),
  install: not get_option('wheel'),
)

# One object in which only the public names are global, so that ours cannot clash with a host's.
linked = custom_target(
  input: internal,
  output: 'linked.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
)
localized = custom_target(
  input: linked,
  output: 'isotop.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
static = static_library('isotop', localized, install: not get_option('wheel'))

isotop_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? static : shared,
  dependencies: get_option('default_library') == 'static' ? library_deps : [],
  include_directories: public_include,
)
meson.override_dependency('isotop', isotop_dep)

if not get_option('wheel')
  import('pkgconfig').generate(shared,
    name: 'isotop',
    description: 'Samples Linux processes for monitors',
    libraries_private: library_deps,
  )
endif
