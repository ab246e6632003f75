/* Written by ./dev abi. docs/abi.md explains the versions. */
/* Each function here is an accessor as an earlier release had it: the row has only grown since. */
#include <isotop/isotop.h>

/* clang-format off */
#define OLD_VERSION(name, major, minor, row, parameters, arguments) \
	const struct row *name##_##major##_##minor parameters; \
	const struct row *name##_##major##_##minor parameters { return name arguments; } \
	__asm__(".symver " #name "_" #major "_" #minor ", " #name "@ISOTOP_" #major "." #minor)

/* clang-format on */
