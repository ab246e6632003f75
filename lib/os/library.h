/* Libraries that are opened at run time. */
#pragma once

#include <dlfcn.h>

#include "util/base.h"

/* Set the function pointer that `function` points to. False if there is no such symbol. */
static inline bool library_find(void *library, const char *name, void *function)
{
	void *symbol = dlsym(library, name);

	memcpy(function, &symbol, sizeof(symbol));
	return symbol != NULL;
}
