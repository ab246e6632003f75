# libbpf is opened at run time, so only its headers are needed here.
clang = find_program('clang', required: get_option('bpf'))
libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))

library_sources += files('catalogue.c', 'feature.c', 'files.c', 'fingerprints.c', 'iterator.c', 'tasks.c')
library_sources += files('connections.c', 'hooks.c', 'map_share.c', 'parking.c', 'ring.c')
has_bpf_programs = clang.found() and libbpf.found() and cc.sizeof('long') == 8
if not has_bpf_programs
  get_option('bpf').require(false, error_message: 'the BPF programs are for 64-bit machines')
  library_sources += files('load_absent.c')
  subdir_done()
endif

library_sources += files('load.c')
library_deps += libbpf.partial_dependency(compile_args: true)

# The programs, by the oldest Linux that has what they use, oldest first. Each line makes an object
# of its programs and those above, so that one load can serve them all. A single object would not
# do: libbpf looks in every module for a kernel function that is missing, even if its caller is not
# to be loaded, and an older libbpf then fails without CAP_SYS_ADMIN.
bpf_programs = [
  ['linux_6_1', ['programs/connections.c', 'programs/files.c', 'programs/life_hooks.c', 'programs/tasks.c']],
  ['linux_6_2', ['programs/fingerprints.c']],
  ['linux_6_3', ['programs/net_hooks.c']],
]

bpf_compile = [
  clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
  '-O2', '-g', '-Wall', '-Werror', '-ffreestanding', '-fdebug-compilation-dir=.',
  internal_args, '-idirafter', libbpf.get_variable('includedir'),
  '-MD', '-MF', '@DEPFILE@', '-c', '-o', '@OUTPUT@',
]
bpf_embed = [find_program('sh'), files('embed'), '@INPUT@']

bpf_sources = []
bpf_versions = []
bpf_objects = []
foreach line : bpf_programs
  bpf_sources += line[1]
  bpf_versions += '-DFOR_' + line[0].to_upper()
  included = []
  foreach source : bpf_sources
    included += ['-include', 'bpf' / source]
  endforeach
  bpf_objects += custom_target(
    output: line[0] + '.bpf.o',
    depfile: line[0] + '.bpf.d',
    command: [bpf_compile, bpf_versions, included, '-x', 'c', '/dev/null'],
  )
endforeach
library_sources += custom_target(input: bpf_objects, output: 'embedded_objects.c', command: bpf_embed, capture: true)

# Never built. It puts these files into compile_commands.json, for clang-tidy and editors.
static_library('bpf-unbuilt', 'load_absent.c', bpf_sources,
  c_args: internal_args,
  include_directories: public_include,
  build_by_default: false,
)
