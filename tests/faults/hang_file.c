/* hang_file PATH: make a file hang until standard input ends. For tests that are not in C. */
#include "support/fuse.h"
#include "support/support.h"

int main(int count, char **arguments)
{
	require(count == 2);

	struct child *daemon = fuse_cover(arguments[1]);

	child_freeze(daemon);
	puts("ready");
	fflush(stdout);
	getchar();
	fuse_release(daemon);
	return test_teardown(NULL);
}
