/* What every test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include <isotop/isotop.h>

#include "support/child.h"
#include "support/sampling.h"
#include "support/sandbox.h"
#include "util/base.h"

/* A test whose children, collectors, snapshots and scratch folder are cleared away after it. */
#define TEST(function) cmocka_unit_test_teardown(function, test_teardown)

int test_teardown(void **state);

/* Stop the test, as cmocka's own checks do, but in a way that the static analyser can follow. */
_Noreturn void test_stop(const char *what, const char *file, int line);

#define require(condition) ((condition) ? (void)0 : test_stop(#condition, __FILE__, __LINE__))

#define assert_ok(call) assert_int_equal(call, 0)
#define assert_state(state, name) assert_string_equal(isotop_state_name(state), name)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_between(value, low, high) \
	check_between(#value, (double)(value), low, high, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, const char *file, int line);
void check_between(const char *what, double value, double low, double high, const char *file,
		   int line);

/* Far more than any condition needs, even under a sanitizer or an emulator on a busy machine. */
#define PATIENCE_MS (getenv("ISOTOP_VM") ? 180000 : 60000)

/* Evaluate a condition again and again until it holds. */
#define wait_until(condition)                                    \
	for (int64_t began_ns_ = isotop_now_ns(); !(condition);) \
	wait_a_moment(began_ns_, #condition, __FILE__, __LINE__)

void wait_a_moment(int64_t began_ns, const char *what, const char *file, int line);
