# test_abi.py also runs it on other builds of the library.
client = executable('abi_client', 'client.c',
  include_directories: include_directories('include'),
  link_with: shared,
)
test('frozen_client', find_program('../sandbox'), args: client, suite: 'abi')
