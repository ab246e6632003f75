#include "collector/totals_rules.h"

#include "output/write.h"
#include "query/selection.h"

#define BLANKS " \t\r"

struct named_rule {
	const char *name;
	struct rule_column column;
	struct total_group *group;
};

static struct rule_column find_column(const struct isotop_schema *schema, const char *name)
{
	struct rule_column column = { isotop_table_find_column(
		isotop_schema_find_table(schema, "processes"), name) };

	if (strcmp(name, "unit") == 0)
		column.from_cgroup = cgroup_unit;
	else if (strcmp(name, "user_unit") == 0)
		column.from_cgroup = cgroup_user_unit;
	else if (strcmp(name, "container_id") == 0)
		column.from_cgroup = cgroup_container;
	if (column.from_cgroup)
		name = "cgroup";
	else if (strcmp(name, "program") == 0)
		name = "name";
	column.of_event =
		isotop_table_find_column(isotop_schema_find_table(schema, "life_events"), name);
	if (column.of_event && column.of_event->type != column.of_process->type)
		column.of_event = NULL;
	return column;
}

/* `line` is "NAME:CONDITION". */
static int add_rule(struct total_rules *rules, const char *line, struct buffer *problem)
{
	struct isotop_query *query = rules->query;
	const char *name = line + strspn(line, BLANKS);
	size_t length = strcspn(name, ":=<>");
	const char *condition = name + length + 1;

	if (name[length] != ':' || !length) {
		buffer_format(problem, "'%s' is not of the form NAME:CONDITION, as web:name=nginx",
			      line);
		return -EINVAL;
	}
	while (strchr(BLANKS, name[length - 1]))
		length--;
	name = arena_string(&query->arena, name, length);

	int error = isotop_query_set(query, "where", condition);

	if (error) {
		buffer_format(problem, "the rule for '%s': %s", name, isotop_query_error(query));
		return error;
	}

	const struct condition *added = vector_at(&query->conditions, rules->named.count);

	return vector_append(
		&rules->named,
		&(struct named_rule){ name, find_column(query->schema, added->column) });
}

/* Read the value of an option into the rules. For -EINVAL, `problem` gets the cause. */
static int parse(struct total_rules *rules, const char *key, const char *value,
		 struct buffer *problem)
{
	struct isotop_query *query = rules->query;
	int error = 0;

	if (*value && strcmp(key, "totals.by") == 0) {
		error = isotop_query_set(query, "group_by", value);
		if (error)
			buffer_add(problem, isotop_query_error(query));
		else
			rules->by = find_column(query->schema, query->group_by);
		return error;
	}
	for (const char *line = value; !error && *line; line += *line == '\n') {
		size_t length = strcspn(line, "\n");

		if (length)
			error = add_rule(rules, arena_string(&query->arena, line, length), problem);
		line += length;
	}
	return query->arena.failed ? -ENOMEM : error;
}

static int begin(struct total_rules *rules, const struct isotop_schema *schema)
{
	rules->named = VECTOR(struct named_rule);
	return isotop_query_new(schema, &rules->query);
}

int totals_read_option(const struct isotop_schema *schema, const char *key, const char *value,
		       uint64_t *sources, struct buffer *problem)
{
	CLEANUP(total_rules_free) struct total_rules rules = { 0 };
	int error = *value ? begin(&rules, schema) : 0;

	if (error || !*value)
		return error;
	error = parse(&rules, key, value, problem);
	*sources |= ISOTOP_SOURCE_TOTALS | isotop_query_sources(rules.query);
	return error;
}

int total_rules_open(struct total_rules *rules, const struct isotop_options *options,
		     struct total_groups *groups)
{
	int error = begin(rules, options->schema);

	if (!error)
		error = parse(rules, "totals.by", options_text(options, "totals.by"),
			      &rules->scratch);
	if (!error)
		error = parse(rules, "totals.group", options_text(options, "totals.group"),
			      &rules->scratch);
	if (error)
		return error;
	rules->groups = groups;
	for (size_t i = 0; i < rules->named.count; i++) {
		struct named_rule *rule = vector_at(&rules->named, i);

		rule->group = total_groups_find(groups, ISOTOP_STATE_KNOWN, rule->name, true);
	}
	rules->unmatched = rules->named.count || rules->by.of_process ?
				   &groups->nowhere :
				   total_groups_find(groups, ISOTOP_STATE_KNOWN, "all", true);
	return groups->failed ? -ENOMEM : 0;
}

void total_rules_free(struct total_rules *rules)
{
	isotop_query_free(rules->query);
	vector_free(&rules->named);
	buffer_free(&rules->scratch);
}

/* A zombie has lost its command and more, which says nothing of the group that it was in. */
static struct cell process_cell(const struct isotop_snapshot *snapshot,
				const struct rule_column *column, size_t index)
{
	struct cell cell = snapshot_cell(snapshot, column->of_process, index);

	if (cell.state != ISOTOP_STATE_KNOWN &&
	    has_exited(isotop_snapshot_process(snapshot, index)))
		cell.state = ISOTOP_STATE_PENDING;
	return cell;
}

/* Pending if the event does not tell. A text lasts until the next call. */
static struct cell event_cell(struct total_rules *rules, const struct isotop_snapshot *snapshot,
			      const struct rule_column *column, size_t index)
{
	struct cell cell = { 0 };

	if (column->of_event)
		cell = snapshot_cell(snapshot, column->of_event, index);
	/* A name of the full length may be a cut `program`. */
	if (cell.state != ISOTOP_STATE_KNOWN || (strcmp(column->of_process->name, "program") == 0 &&
						 strlen(cell.value.text) >= KERNEL_NAME_BYTES))
		return (struct cell){ .state = ISOTOP_STATE_PENDING };
	if (!column->from_cgroup)
		return cell;

	const struct cgroup_membership membership = cgroup_membership_of(
		(struct cgroup_name){ cell.value.text, strlen(cell.value.text) });
	struct cgroup_name name = column->from_cgroup(&membership);

	if (!name.length)
		return (struct cell){ .state = ISOTOP_STATE_NONE };
	buffer_clear(&rules->scratch);
	buffer_append(&rules->scratch, name.text, name.length);
	cell.value.text = buffer_text(&rules->scratch);
	cell.state = rules->scratch.failed ? ISOTOP_STATE_PENDING : ISOTOP_STATE_KNOWN;
	return cell;
}

static struct total_group *group_of_value(struct total_rules *rules, struct cell cell)
{
	enum isotop_type type = rules->by.of_process->type;

	if (cell.state != ISOTOP_STATE_KNOWN)
		return total_groups_find(rules->groups, cell.state, "", true);
	if (type == ISOTOP_TYPE_STRING)
		return total_groups_find(rules->groups, cell.state, cell.value.text, false);
	buffer_clear(&rules->scratch);
	write_number(&rules->scratch, cell.value, type);
	return rules->scratch.failed ?
		       NULL :
		       total_groups_find(rules->groups, cell.state, rules->scratch.text, false);
}

static bool is_named(const struct total_rules *rules, const struct total_group *group)
{
	for (size_t i = 0; i < rules->named.count; i++) {
		if (((struct named_rule *)vector_at(&rules->named, i))->group == group)
			return true;
	}
	return false;
}

struct total_group *total_rules_place(struct total_rules *rules,
				      const struct isotop_snapshot *snapshot, size_t process)
{
	for (size_t i = 0; i < rules->named.count; i++) {
		const struct named_rule *rule = vector_at(&rules->named, i);
		struct cell cell = process_cell(snapshot, &rule->column, process);

		if (cell.state == ISOTOP_STATE_PENDING)
			return NULL;
		if (cell_meets(snapshot, rule->column.of_process, process, cell,
			       vector_at(&rules->query->conditions, i)))
			return rule->group;
	}
	if (!rules->by.of_process)
		return rules->unmatched;

	struct cell cell = process_cell(snapshot, &rules->by, process);

	return cell.state == ISOTOP_STATE_PENDING ? NULL : group_of_value(rules, cell);
}

struct total_group *total_rules_place_event(struct total_rules *rules,
					    const struct isotop_snapshot *snapshot, size_t event,
					    struct total_group *before)
{
	for (size_t i = 0; i < rules->named.count; i++) {
		const struct named_rule *rule = vector_at(&rules->named, i);
		struct cell cell = event_cell(rules, snapshot, &rule->column, event);

		if (cell.state == ISOTOP_STATE_PENDING && (!before || before == rule->group))
			return before;
		if (cell_meets(snapshot, rule->column.of_event, event, cell,
			       vector_at(&rules->query->conditions, i)))
			return rule->group;
	}
	if (!rules->by.of_process)
		return rules->unmatched;

	struct cell cell = event_cell(rules, snapshot, &rules->by, event);

	if (cell.state != ISOTOP_STATE_PENDING)
		return group_of_value(rules, cell);
	return is_named(rules, before) ? NULL : before;
}
