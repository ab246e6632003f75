plain_tests += [
  'bpf/test_bpf_load',
  'bpf/test_bpf_tasks',
  'bpf/test_bpf_walk',
]
