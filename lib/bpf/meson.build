# libbpf is opened at run time, so only its headers are needed here.
clang = find_program('clang', required: get_option('bpf'))
libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))

library_sources += files('files.c', 'iterator.c', 'fingerprints.c', 'tasks.c')
if not clang.found() or not libbpf.found() or cc.sizeof('long') != 8
  get_option('bpf').require(false, error_message: 'the BPF programs are for 64-bit machines')
  library_sources += files('load_absent.c')
  subdir_done()
endif

library_sources += files('load.c')
library_args += ['-iquote', meson.current_build_dir()]
library_deps += libbpf.partial_dependency(compile_args: true)

# Several programs to an object, so that one load can serve them. load.c says why there are two.
foreach name, more : {
  'with_fingerprints': ['-include', meson.current_source_dir() / 'programs/fingerprints.c'],
  'without_fingerprints': [],
}
  object = custom_target(
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    input: ['programs/files.c', 'programs/tasks.c'],
    command: [
      clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
      '-O2', '-g', '-Wall', '-Werror', '-ffreestanding', '-fdebug-compilation-dir=.',
      internal_args, '-idirafter', libbpf.get_variable('includedir'),
      '-MD', '-MF', '@DEPFILE@', '-include', '@INPUT0@', more, '-c', '@INPUT1@', '-o', '@OUTPUT@',
    ],
  )
  library_sources += custom_target(
    input: object,
    output: name + '.bytes.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

# Never built. It puts these files into compile_commands.json, for clang-tidy and editors.
static_library('bpf-unbuilt', 'load_absent.c', 'programs/files.c', 'programs/fingerprints.c', 'programs/tasks.c',
  c_args: internal_args,
  include_directories: public_include,
  build_by_default: false,
)
