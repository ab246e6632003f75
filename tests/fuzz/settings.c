/* The targets for what a user types: a line "key=value" for each option or part of a query. */
#include "fuzz.h"

bool fuzz_options(struct input input)
{
	struct isotop_options *options = default_options();
	bool accepted = true;

	for (const char *key, *value; (key = next_setting(&input.text, &value));) {
		int error = may_name_a_file(key) ? 0 : isotop_options_set(options, key, value);

		check(!error || error == -ENOENT || error == -EINVAL);
		check(!error || *isotop_options_error(options));
		accepted &= !error;
	}
	isotop_options_free(options);
	return accepted;
}

bool fuzz_query(struct input input)
{
	static struct isotop_snapshot *snapshot;
	struct isotop_options *options = default_options();
	struct isotop_query *query;
	bool accepted = true;

	check(snapshot || isotop_demo_snapshot(7, &snapshot) == 0);
	check(isotop_query_new(isotop_snapshot_schema(snapshot), &query) == 0);
	for (const char *key, *value; (key = next_setting(&input.text, &value));) {
		int error = may_name_a_file(key) ? 0 : isotop_query_set(query, key, value);

		check(!error || error == -ENOENT || error == -EINVAL);
		check(!error || *isotop_query_error(query));
		accepted &= !error;
	}
	check(isotop_query_configure(query, options) == 0);
	if (accepted)
		check_writers(snapshot, query);
	isotop_query_free(query);
	isotop_options_free(options);
	return accepted;
}
