isotop_dump = executable('isotop-dump',
  files(
    'absent.c',
    'arguments.c',
    'events.c',
    'fail.c',
    'flags.c',
    'grid.c',
    'human.c',
    'lists.c',
    'main.c',
    'pids.c',
    'record.c',
    'replay.c',
    'replay_info.c',
    'sink.c',
    'summary.c',
    'table.c',
    'terminal.c',
  ),
  dependencies: isotop_dep,
  install: true,
)
install_man('isotop-dump.1')
install_data('isotop-dump.bash',
  rename: 'isotop-dump',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('isotop-record.service', 'isotop-textfile.service', install_dir: get_option('datadir') / 'doc/libisotop')
