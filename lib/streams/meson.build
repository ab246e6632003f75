library_sources += files(
  'connector.c',
  'follower.c',
  'hook_event.c',
  'hook_feed.c',
  'journal.c',
  'journal_line.c',
  'life.c',
  'life_events.c',
  'listener.c',
  'stream.c',
  'taskstats.c',
  'tracker.c',
)
