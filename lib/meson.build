library_sources = files(
  'core/background.c',
  'core/budget.c',
  'core/collector.c',
  'core/cycle.c',
  'core/demand.c',
  'core/extras.c',
  'core/health.c',
  'core/inline_sources.c',
  'core/merge.c',
  'core/options.c',
  'core/result.c',
  'core/roster.c',
  'core/row.c',
  'core/scan.c',
  'core/scan_rows.c',
  'core/scan_seal.c',
  'core/schema.c',
  'core/schema_check.c',
  'core/schema_lookup.c',
  'core/snapshot.c',
  'core/snapshot_rows.c',
  'core/worker.c',
  'frame/cpus.c',
  'frame/kernel_stat.c',
  'frame/lineage.c',
  'frame/process_read.c',
  'frame/process_reader.c',
  'frame/process_row.c',
  'frame/process_table.c',
  'frame/scope.c',
  'frame/system.c',
  'output/csv.c',
  'output/demo.c',
  'output/describe.c',
  'output/filter.c',
  'output/group.c',
  'output/json.c',
  'output/prometheus.c',
  'output/query.c',
  'output/query_set.c',
  'output/selection.c',
  'output/write.c',
  'sources/commands/command_line.c',
  'sources/commands/commands.c',
  'sources/commands/users.c',
  'sources/descriptors.c',
  'sources/locations/database.c',
  'sources/locations/locations.c',
  'sources/oom.c',
  'sources/registry.c',
  'sources/sockets/diag.c',
  'sources/sockets/inventory.c',
  'sources/sockets/links.c',
  'sources/sockets/namespaces.c',
  'sources/sockets/pairing.c',
  'sources/sockets/proc_net.c',
  'sources/sockets/rows.c',
  'sources/sockets/sockets.c',
  'sources/sockets/traffic.c',
  'streams/connector.c',
  'streams/follower.c',
  'streams/journal.c',
  'streams/journal_line.c',
  'streams/life.c',
  'streams/life_events.c',
  'streams/listener.c',
  'streams/stream.c',
  'streams/taskstats.c',
  'streams/tracker.c',
  'sys/address.c',
  'sys/cgroup.c',
  'sys/clock.c',
  'sys/file.c',
  'sys/fork_guard.c',
  'sys/netlink.c',
  'sys/pressure.c',
  'sys/privilege.c',
  'sys/proc_stat.c',
  'sys/procfs.c',
  'sys/task.c',
  'sys/thread.c',
  'util/arena.c',
  'util/buffer.c',
  'util/map.c',
  'util/names.c',
  'util/rate.c',
  'util/text.c',
  'util/vector.c',
)
library_args = ['-DISOTOP_VERSION="@0@"'.format(meson.project_version())]
library_deps = [
  dependency('threads'),
  dependency('libcap'),
  dependency('libmaxminddb'),
  dependency('libmnl'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

subdir('bpf')

# Compiled once, for both libraries and for the tests, which also call what is not exported.
internal_include = include_directories('.')
internal = static_library('isotop-internal', library_sources,
  c_args: library_args,
  dependencies: library_deps,
  include_directories: [public_include, internal_include],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal,
  dependencies: library_deps,
  include_directories: [public_include, internal_include],
)

# nodelete: a thread that was left behind in a stuck read must find its code when it returns.
shared = shared_library('isotop',
  link_whole: internal,
  dependencies: library_deps,
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'isotop.map'],
  link_depends: 'isotop.map',
  version: meson.project_version(),
  install: not get_option('wheel'),
)

# One object in which only the public names are global, so that ours cannot clash with a host's.
linked = custom_target(
  input: internal,
  output: 'linked.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
)
localized = custom_target(
  input: linked,
  output: 'isotop.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
static = static_library('isotop', localized, install: not get_option('wheel'))

isotop_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? static : shared,
  dependencies: get_option('default_library') == 'static' ? library_deps : [],
  include_directories: public_include,
)
meson.override_dependency('isotop', isotop_dep)

if not get_option('wheel')
  import('pkgconfig').generate(shared,
    name: 'isotop',
    description: 'Samples Linux processes for monitors',
    libraries_private: library_deps,
  )
endif
