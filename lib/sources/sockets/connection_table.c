#include "sources/sockets/connection_table.h"

#include "bpf/connections.h"

struct table_walk {
	struct connection_table *table;
	struct isotop_scan *scan;
};

static int want(struct connection_table *table, uint64_t netns)
{
	struct namespace_connections *wanted =
		map_insert(&table->by_namespace, &(uint32_t){ (uint32_t)netns });

	if (wanted)
		wanted->records = VECTOR(struct connection_record);
	return wanted ? 0 : -ENOMEM;
}

static int keep_record(const struct connection_record *record, void *data)
{
	const struct table_walk *walk = data;
	struct namespace_connections *wanted = map_find(&walk->table->by_namespace, &record->netns);

	if (isotop_scan_cancelled(walk->scan))
		return -ECANCELED;
	if (wanted && !record->state)
		wanted->is_covered = true;
	return wanted && record->state ? vector_append(&wanted->records, record) : 0;
}

static int walk_table(struct connection_table *table, const struct inventory *inventory)
{
	struct isotop_scan *scan = inventory->scan;
	const struct feature *feature = scan_pass_feature(scan, FEATURE_CONNECTIONS, table->slot);
	int error = feature ? want(table, table->own_netns) : -EOPNOTSUPP;

	for (size_t i = 0; !error && i < inventory->owners.count; i++) {
		if (owner_at(inventory, i)->part.netns_state == ISOTOP_STATE_KNOWN)
			error = want(table, owner_at(inventory, i)->part.netns);
	}
	table->time_ns = isotop_now_ns();
	if (!error)
		error = connections_visit(feature, keep_record, &(struct table_walk){ table, scan },
					  &table->lacks_listeners);
	if (error)
		connection_table_free(table);
	return error == -ECANCELED || error == -ENOMEM ? error : 0;
}

static int add_record(struct inventory *inventory, const struct connection_record *record)
{
	uint8_t counters = record->has_counters ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	const struct ip_details ip = {
		.tuple.local = { address_from(record->family, record->local_address),
				 record->local_port },
		.tuple.remote = { address_from(record->family, record->remote_address),
				  ntohs(record->remote_port) },
		.tcp = { .cookie = record->identity,
			 .sent_bytes = record->sent_bytes,
			 .received_bytes = record->received_bytes,
			 .rtt_us = record->rtt_us,
			 .rtt_state = counters,
			 .bytes_state = counters },
		.interface = record->interface,
		.has_ipv6_only = record->family == AF_INET6 && record->state == SOCKET_LISTEN,
		.ipv6_only = record->ipv6_only,
	};
	const struct socket socket = {
		.ip = &ip,
		.inode = record->inode,
		.incoming = record->incoming,
		.outgoing = record->outgoing,
		.family = record->family,
		.protocol = PROTOCOL_TCP,
		.type = SOCK_STREAM,
		.state = record->state,
		.has_queues = true,
		.from_diag = true,
		.from_walk = true,
	};

	return inventory_add(inventory, &socket);
}

int connection_table_add(struct connection_table *table, struct inventory *inventory)
{
	struct network *network = vector_at(&inventory->networks, inventory->networks.count - 1);

	/* sock_diag filters by port inside the kernel. */
	if (inventory_is_filtered(inventory))
		return 1;

	int error = table->time_ns ? 0 : walk_table(table, inventory);
	struct namespace_connections *found =
		map_find(&table->by_namespace, &(uint32_t){ (uint32_t)network->netns });

	if (error || !found || !found->is_covered)
		return error ? error : 1;
	network->time_ns = table->time_ns;
	for (size_t i = 0; !error && i < found->records.count; i++)
		error = add_record(inventory, vector_at(&found->records, i));
	vector_free(&found->records);
	return error;
}

void connection_table_free(struct connection_table *table)
{
	struct namespace_connections *next;

	for (size_t position = 0; (next = map_next(&table->by_namespace, &position, NULL));)
		vector_free(&next->records);
	map_free(&table->by_namespace);
}
