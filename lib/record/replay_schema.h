/* The schema of replayed snapshots: the library's own, with the recorded sources that it lacks. */
#pragma once

#include "record/description.h"

/*
 * Of sources with one name, that of the first description counts. One that the schema does not
 * accept, as when this library has taken one of its names, is left out. 0 or -ENOMEM.
 */
int replay_schema_new(const struct description *descriptions, size_t count,
		      struct isotop_schema **out);

/* Bind a description to a schema that nothing uses yet, and omit what was not recorded. */
void replay_schema_fit(struct isotop_schema *schema, struct description *description);
