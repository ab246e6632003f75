python = import('python').find_installation(pure: false)

python.install_sources(
  'isotop/__init__.py',
  'isotop/_arrow.py',
  'isotop/_background.py',
  'isotop/_cells.py',
  'isotop/_collector.py',
  'isotop/_native.py',
  'isotop/_options.py',
  'isotop/_query.py',
  'isotop/_recorder.py',
  'isotop/_recording.py',
  'isotop/_sampler.py',
  'isotop/_schema.py',
  'isotop/_snapshot.py',
  'isotop/_streams.py',
  'isotop/_table.py',
  'isotop/py.typed',
  'isotop/rows.py',
  subdir: 'isotop',
)

# A wheel cannot hold symbolic links, so the library itself takes the name of its soname.
custom_target(
  input: shared,
  output: 'libisotop.so.1',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: python.get_install_dir() / 'isotop',
  install_tag: 'python-runtime',
)
