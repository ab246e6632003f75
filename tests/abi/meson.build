# test_abi.py also builds it against other headers and libraries.
client = executable('abi_client', 'client.c',
  include_directories: include_directories('include'),
  link_with: shared,
)
test('frozen_client', find_program('../sandbox'), args: client, suite: 'abi')
