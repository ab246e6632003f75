library_sources = []
# Private headers are found only by #include "...", so that none can hide one of the system's.
internal_args = ['-iquote', meson.current_source_dir()]
library_args = ['-DISOTOP_VERSION="@0@"'.format(meson.project_version())]
link_deps = [
  dependency('threads'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

# Each of these is a feature of meson_options.txt, and a macro HAVE_NAME that is 1 or 0.
has_every_library = true
foreach name : ['libmaxminddb', 'libmnl', 'libzstd']
  optional = dependency(name, required: get_option(name))
  link_deps += optional
  internal_args += '-DHAVE_@0@=@1@'.format(name.to_upper(), optional.found().to_int())
  has_every_library = has_every_library and optional.found()
endforeach

# The BPF programs are compiled by a command of our own, which gets internal_args but not
# CFLAGS. clang puts ./ before the relative path of a file that it gets with -include.
foreach flag : get_option('c_args')
  if flag.startswith('-ffile-prefix-map=') or flag.startswith('-fdebug-prefix-map=')
    internal_args += flag.contains('-map=..') ? [flag, flag.replace('-map=..', '-map=./..')] : flag
  endif
endforeach

# The folders add the headers of libraries that are opened at run time, which hosts do not need.
library_deps = link_deps

subdir('background')
subdir('bpf')
subdir('collector')
subdir('demo')
subdir('frame')
subdir('model')
subdir('os')
subdir('output')
subdir('query')
subdir('record')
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

objects = internal.extract_all_objects(recursive: false)

# nodelete: a thread that was left behind in a stuck read must find its code when it returns.
# -fno-lto is for old_versions.c alone, whose assembler lines must stay with its functions.
shared = shared_library('isotop', 'old_versions.c',
  c_args: '-fno-lto',
  objects: objects,
  dependencies: link_deps,
  include_directories: public_include,
  implicit_include_directories: false,
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'isotop.map'],
  link_depends: 'isotop.map',
  version: meson.project_version(),
  install: not get_option('wheel'),
)

# The static library is one object in which only the public names are global, so that ours cannot
# clash with a host's. objcopy needs machine code, so link-time optimisation ends at this link.
partial_link = cc.get_supported_link_arguments('-flinker-output=nolto-rel')
foreach flag : get_option('c_args') + get_option('c_link_args') + (get_option('b_lto') ? ['-flto'] : [])
  foreach start : ['-m', '-flto', '-fuse-ld=', '-ffile-prefix-map=', '-fdebug-prefix-map=', '--sysroot=']
    if flag.startswith(start)
      partial_link += flag
    endif
  endforeach
endforeach
linked = custom_target(
  input: objects,
  output: 'linked.o',
  command: [cc.cmd_array(), partial_link, '-r', '-nostdlib', '-o', '@OUTPUT@', '@INPUT@'],
)
# Without groups, or a host's link would drop our now local copies of i686's __x86.get_pc_thunk.
localized = custom_target(
  input: linked,
  output: 'isotop.o',
  command: [find_program('objcopy'), '--localize-hidden', '--remove-section=.group', '@INPUT@', '@OUTPUT@'],
)
static = static_library('isotop', localized, install: not get_option('wheel'))

isotop_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? static : shared,
  dependencies: get_option('default_library') == 'static' ? link_deps : [],
  include_directories: public_include,
)
meson.override_dependency('isotop', isotop_dep)

if not get_option('wheel')
  import('pkgconfig').generate(shared,
    name: 'isotop',
    description: 'Samples Linux processes for monitors',
    libraries_private: link_deps,
  )
endif
