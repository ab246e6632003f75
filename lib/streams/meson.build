library_sources += files(
  'connector.c',
  'follower.c',
  'journal.c',
  'journal_line.c',
  'life.c',
  'life_events.c',
  'listener.c',
  'stream.c',
  'taskstats.c',
  'tracker.c',
)
