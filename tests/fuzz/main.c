/* What libFuzzer calls. FUZZ_TARGET names the target. */
#include <stdio.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const struct named_target *target = fuzz_targets;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const char *name = getenv("FUZZ_TARGET");

	for (; name && target->name; target++) {
		if (strcmp(target->name, name) == 0)
			return 0;
	}
	fputs("FUZZ_TARGET must name a folder in tests/fuzz/inputs\n", stderr);
	exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	fuzz_run(target->run, bytes, length);
	return 0;
}
