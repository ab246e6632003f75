executable('crowd', 'crowd.c')
executable('events', 'events.c', dependencies: isotop_dep)
executable('sample', 'sample.c', dependencies: isotop_dep)
executable('sample_libproc2', 'sample_libproc2.c', dependencies: dependency('libproc2'))
