plain_tests += [
  'streams/test_event_mechanisms',
  'streams/test_journal',
  'streams/test_kernel_messages',
  'streams/test_life_events',
  'streams/test_life_hooks',
  'streams/test_sample_diff',
  'streams/test_tracker',
]
