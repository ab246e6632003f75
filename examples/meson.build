foreach name : [
  'deleted_files',
  'live_monitor',
  'measure_command',
  'memory_growth',
  'own_process_table',
  'own_source',
  'top_cpu',
  'who_listens',
]
  executable(name, name + '.c', dependencies: isotop_dep)
endforeach
