# A stand-in for NVML, once for each version of the functions that list processes.
fakes = []
foreach version : ['1', '2', '3']
  fakes += shared_module('fake-nvml-' + version, 'fake_nvml.c',
    c_args: '-DLIST_VERSION=' + version,
  )
endforeach

foreach name : ['gpu_memory', 'gpu_usage']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_dep),
    depends: fakes,
    suite: 'sources',
    timeout: 300,
  )
endforeach
