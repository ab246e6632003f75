# It changes the whole machine, so only tools/test-vm runs it.
executable('guest', 'guest.c', dependencies: test_dep)
