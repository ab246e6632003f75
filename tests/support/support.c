#include "support/support.h"
#include "support/opens.h"
#include "support/probe.h"

int test_teardown(void **state)
{
	opens_hook(NULL);
	opens_watch(NULL);
	children_stop();
	probes_let_go();
	sampling_release();
	probes_forget();
	scratch_remove();
	return 0;
}

void test_stop(const char *what, const char *file, int line)
{
	if (child_is_self()) {
		fprintf(stderr, "%s:%d: in a child: %s (errno %d)\n", file, line, what, errno);
		_exit(99);
	}
	_assert_true(0, what, file, line);
	abort();
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
	if (strstr(text, part))
		return;
	print_error("\"%s\" lacks \"%s\"\n", text, part);
	test_stop("a text lacks a part", file, line);
}

void check_between(const char *what, double value, double low, double high, const char *file,
		   int line)
{
	if (value >= low && value <= high)
		return;
	print_error("%.9g is not from %.9g to %.9g\n", value, low, high);
	test_stop(what, file, line);
}

void wait_a_moment(int64_t began_ns, const char *what, const char *file, int line)
{
	if (isotop_now_ns() - began_ns > PATIENCE_MS * NS_PER_MS)
		test_stop(what, file, line);
	usleep(2000);
}
