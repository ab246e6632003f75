# fuzz/run adds the sanitizers, and coverage, which only the library needs.
executable('isotop-fuzz',
  ['formats.c', 'fuzz.c', 'machine.c', 'main.c', 'parsers.c', 'settings.c', 'writers.c'],
  c_args: '-fno-sanitize=fuzzer-no-link',
  dependencies: internal_dep,
  link_args: '-fsanitize=fuzzer',
)
