/* A stream of Arrow's batches, made from a series of selections. */
#pragma once

#include <isotop/arrow.h>

#include "output/arrow_interface.h"

struct arrow_supply {
	/* Hands over the next selection. -ENODATA after the last; a failure may set `cause`. */
	int (*next)(void *data, struct isotop_selection **out, const char **cause);
	void (*release)(void *data);
	void *data;
};

/*
 * The stream has `sample_unix`, and then the columns of `model`, which it finds in each selection
 * by name and type. If this succeeds, the stream owns the model and the supply. 0 or -ENOMEM.
 */
int arrow_stream_new(struct isotop_selection *model, struct arrow_supply supply,
		     struct ArrowArrayStream *out);
