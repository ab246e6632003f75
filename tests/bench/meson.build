executable(
  'crowd',
  files('crowd.c', 'crowd_database.c', 'crowd_host.c', 'crowd_sleepers.c'),
  dependencies: dependency('threads'),
)
executable('events', 'events.c', dependencies: isotop_dep)
executable('floor', 'floor.c')
executable('floor_bpf', 'floor_bpf.c', dependencies: internal_dep)
executable('hooks', 'hooks.c', dependencies: isotop_dep)
executable('sample', 'sample.c', dependencies: isotop_dep)
executable('sample_libproc2', 'sample_libproc2.c', dependencies: dependency('libproc2'))
executable('stretch', 'stretch.c', dependencies: internal_dep)
