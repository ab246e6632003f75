project('libisotop', 'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-D_TIME_BITS=64', language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

public_include = include_directories('include')
if not get_option('wheel')
  install_subdir('include/isotop', install_dir: get_option('includedir'))
endif

subdir('lib')
if not get_option('wheel')
  subdir('cli')
endif
if get_option('wheel')
  subdir('bindings/python')
endif
if get_option('examples')
  subdir('examples')
endif
subdir('tests')
