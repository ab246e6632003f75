# libbpf is opened at run time, so only its headers are needed here.
clang = find_program('clang', required: get_option('bpf'))
libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))

library_sources += files('catalogue.c', 'feature.c', 'files.c', 'fingerprints.c', 'tasks.c')
library_sources += files('connections.c', 'hooks.c', 'map_share.c', 'parking.c', 'ring.c')
has_bpf_programs = clang.found() and libbpf.found() and cc.sizeof('long') == 8
if not has_bpf_programs
  get_option('bpf').require(false, error_message: 'the BPF programs are for 64-bit machines')
  library_sources += files('load_absent.c')
  subdir_done()
endif

library_sources += files('load.c', 'type_excerpt.c')
library_deps += libbpf.partial_dependency(compile_args: true)

# The objects, with the oldest Linux that has what each uses. A load takes the first that has all it
# wants. One object would not do: libbpf looks in every module for a kernel function that is
# missing, called or not, and an older libbpf then fails without CAP_SYS_ADMIN.
passes = ['programs/connections.c', 'programs/files.c', 'programs/tasks.c']
bpf_programs = [
  ['passes', '6_1', passes],
  ['passes', '6_2', passes + ['programs/fingerprints.c']],
  ['life_hooks', '6_1', ['programs/life_hooks.c']],
  ['net_hooks', '6_3', ['programs/net_hooks.c']],
]

bpf_compile = [
  clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
  '-O2', '-g', '-Wall', '-Werror', '-ffreestanding', '-fdebug-compilation-dir=.',
  internal_args, '-idirafter', libbpf.get_variable('includedir'),
  '-MD', '-MF', '@DEPFILE@', '-c', '-o', '@OUTPUT@',
]
bpf_embed = [find_program('sh'), files('embed'), '@INPUT@']

bpf_sources = []
bpf_objects = []
foreach line : bpf_programs
  included = []
  foreach source : line[2]
    included += ['-include', 'bpf' / source]
    bpf_sources += source in bpf_sources ? [] : [source]
  endforeach
  bpf_objects += custom_target(
    output: '@0@_@1@.bpf.o'.format(line[0], line[1]),
    depfile: '@0@_@1@.bpf.d'.format(line[0], line[1]),
    command: [bpf_compile, '-DFOR_LINUX_' + line[1], included, '-x', 'c', '/dev/null'],
  )
endforeach
library_sources += custom_target(input: bpf_objects, output: 'embedded_objects.c', command: bpf_embed, capture: true)

# Never built. It puts these files into compile_commands.json, for clang-tidy and editors.
static_library('bpf-unbuilt', 'load_absent.c', bpf_sources,
  c_args: internal_args,
  include_directories: public_include,
  build_by_default: false,
)
