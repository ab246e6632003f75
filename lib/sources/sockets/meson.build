library_sources += files(
  'census.c',
  'diag.c',
  'geoip.c',
  'inventory.c',
  'links.c',
  'locations.c',
  'namespaces.c',
  'pairing.c',
  'proc_net.c',
  'rows.c',
  'sockets.c',
  'traffic.c',
)
