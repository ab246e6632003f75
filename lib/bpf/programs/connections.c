/*
 * The TCP listeners and connections of every network namespace, from one walk of the kernel's two
 * hash tables.
 *
 * A run takes no lock, and relies on what the kernel's own lookups do. The memory of a socket stays
 * that of a socket during the run, but may pass to another connection. Each chain ends in the
 * number of its bucket, so a walk that such a socket has led into another chain can tell, and tries
 * again.
 */
#include "connection_records.h"
#include "field.h"
#include "mix.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inet_listen_hashbucket {
	struct hlist_nulls_head {
		struct hlist_nulls_node *first;
	} nulls_head;
};

struct inet_hashinfo {
	uintptr_t *ehash;
	struct inet_listen_hashbucket *lhash2;
	unsigned ehash_mask, lhash2_mask;
};

struct net___tcp {
	struct list_head list;
	struct ns_common ns;
	struct netns_ipv4 {
		struct inet_timewait_death_row {
			struct inet_hashinfo *hashinfo;
		} tcp_death_row;
	} ipv4;
};

struct in6_addr___tcp {
	union {
		uint32_t u6_addr32[4];
	} in6_u;
};

struct sock___tcp {
	struct sock_common___tcp {
		uint32_t skc_daddr, skc_rcv_saddr, skc_hash;
		uint16_t skc_dport, skc_num, skc_family;
		uint8_t skc_state, skc_ipv6only : 1;
		int skc_bound_dev_if;
		struct {
			struct net___tcp *net;
		} skc_net;
		struct in6_addr___tcp skc_v6_daddr, skc_v6_rcv_saddr;
		struct hlist_nulls_node {
			struct hlist_nulls_node *next;
		} skc_nulls_node;
	} __sk_common;
	struct socket *sk_socket;
	uint32_t sk_ack_backlog, sk_max_ack_backlog;
};

struct tcp_sock___tcp {
	uint32_t copied_seq, rcv_nxt, snd_una, write_seq, srtt_us;
	uint64_t bytes_acked, bytes_received;
};

struct inet_timewait_sock {
	uint8_t tw_substate;
};

struct socket_alloc {
	struct inode vfs_inode;
};

#pragma clang attribute pop

enum {
	STATE_SYN_RECV = 3,
	STATE_TIME_WAIT = 6,
	STATE_CLOSE = 7,
	STATE_LISTEN = 10,
	STATE_NEW_SYN_RECV = 12
};
enum { FAMILY_IPV4 = 2 };

/* The table has a power of two of buckets, and at least this many. */
#define BUCKETS_PER_STEP 32
/* A run cannot be preempted, so it is kept to some hundreds of microseconds. */
#define STEPS_PER_RUN 2048
#define LISTENER_BUCKETS_PER_RUN 16384
/* Most buckets are empty. The others are gathered, so that their cache misses overlap. */
#define CHAINS_PER_GROUP 16
#define GROUP_PLACES 64
#define MOST_TRIES 4
#define MOST_NAMESPACES (1 << 16)

#define COMMON(socket, field) FIELD(socket, __sk_common.field)

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct connection_batch);
} connection_batch SEC(".maps");

/* Each loaded copy of the program has one reader at a time. */
struct {
	uintptr_t own_namespace;
	uintptr_t table; /* The kernel's struct inet_hashinfo. */
	uintptr_t buckets;
	uintptr_t listener_buckets;
	uintptr_t node; /* The place in the chain or list that is being followed. */
	uint32_t mask;
	uint32_t listener_mask;
	uint32_t bucket; /* The first that no step has looked at. */
	uint32_t group_size;
	uint32_t group[GROUP_PLACES]; /* Buckets that are not empty. */
	uintptr_t heads[BUCKETS_PER_STEP];
} tcp_walk;

static __always_inline struct connection_batch *find_connection_batch(void)
{
	return bpf_map_lookup_elem(&connection_batch, &(uint32_t){ 0 });
}

static __always_inline int ends_chain(uintptr_t node)
{
	return (int)(node & 1);
}

static __always_inline struct sock___tcp *socket_of_node(uintptr_t node)
{
	return TYPED(
		(struct sock___tcp *)(node - bpf_core_field_offset(struct sock___tcp,
								   __sk_common.skc_nulls_node)));
}

/* A list head is the one type of the kernel's that starts with a pointer, as a bucket does. */
static __always_inline uintptr_t head_of_bucket(uint32_t bucket)
{
	struct list_head *head = (void *)(tcp_walk.buckets + bucket * sizeof(uintptr_t));

	return (uintptr_t)FIELD(TYPED(head), next);
}

static __always_inline uintptr_t head_of_listener_bucket(uint32_t bucket)
{
	struct inet_listen_hashbucket *place =
		(void *)(tcp_walk.listener_buckets +
			 (uintptr_t)(bucket - FIRST_LISTENER_BUCKET) *
				 bpf_core_type_size(struct inet_listen_hashbucket));

	return (uintptr_t)FIELD(TYPED(place), nulls_head.first);
}

/* A kernel can be built with one namespace only. */
static __always_inline uint32_t netns_of(struct sock___tcp *socket)
{
	struct net___tcp *net = (void *)tcp_walk.own_namespace;

	if (bpf_core_field_exists(socket->__sk_common.skc_net.net))
		net = COMMON(socket, skc_net.net);
	return FIELD(TYPED(net), ns.inum);
}

static __always_inline void describe_ends(struct sock___tcp *socket,
					  struct connection_record *record)
{
	record->family = COMMON(socket, skc_family);
	record->local_port = COMMON(socket, skc_num);
	record->remote_port = COMMON(socket, skc_dport);
	record->interface = COMMON(socket, skc_bound_dev_if);
	if (record->family == FAMILY_IPV4) {
		record->local_address[0] = COMMON(socket, skc_rcv_saddr);
		record->remote_address[0] = COMMON(socket, skc_daddr);
	} else if (bpf_core_field_exists(socket->__sk_common.skc_v6_daddr)) {
		bpf_core_read(record->local_address, sizeof(record->local_address),
			      &socket->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(record->remote_address, sizeof(record->remote_address),
			      &socket->__sk_common.skc_v6_daddr);
	}
}

/* The two numbers are not read at one moment, so the later one can seem to lie behind. */
static __always_inline uint32_t bytes_between(uint32_t earlier, uint32_t later)
{
	uint32_t bytes = later - earlier;

	return bytes & ~(uint32_t)((int32_t)bytes >> 31);
}

static __always_inline uint32_t inode_of(struct sock___tcp *socket)
{
	struct socket_alloc *file = (void *)FIELD(socket, sk_socket);

	return file ? FIELD(TYPED(file), vfs_inode.i_ino) : 0;
}

static __always_inline void describe_listener(struct sock___tcp *socket,
					      struct connection_record *record)
{
	record->inode = inode_of(socket);
	record->incoming = FIELD(socket, sk_ack_backlog);
	record->outgoing = FIELD(socket, sk_max_ack_backlog);
	record->ipv6_only = BPF_CORE_READ_BITFIELD_PROBED(socket, __sk_common.skc_ipv6only);
}

static __always_inline void describe_counters(struct sock___tcp *socket,
					      struct connection_record *record)
{
	struct tcp_sock___tcp *tcp = TYPED((struct tcp_sock___tcp *)socket);

	record->has_counters = 1;
	record->inode = inode_of(socket);
	record->incoming = bytes_between(FIELD(tcp, copied_seq), FIELD(tcp, rcv_nxt));
	record->outgoing = bytes_between(FIELD(tcp, snd_una), FIELD(tcp, write_seq));
	record->sent_bytes = FIELD(tcp, bytes_acked);
	record->received_bytes = FIELD(tcp, bytes_received);
	record->rtt_us = FIELD(tcp, srtt_us) >> 3;
}

/* Returns 1 at the end of the chain or of the batch. Not static, so that it is verified once. */
__noinline int report_next_connection(void)
{
	struct connection_batch *batch = find_connection_batch();
	struct sock___tcp *socket = socket_of_node(tcp_walk.node);
	uint64_t count = batch ? batch->count : CONNECTIONS_PER_BATCH;

	if (!batch || ends_chain(tcp_walk.node) || count >= CONNECTIONS_PER_BATCH)
		return 1;

	struct connection_record *record = &batch->records[count];
	uint32_t hash = COMMON(socket, skc_hash);

	*record = (struct connection_record){ .netns = netns_of(socket),
					      .state = COMMON(socket, skc_state) };
	describe_ends(socket, record);
	if (record->state == STATE_TIME_WAIT)
		record->state = FIELD(TYPED((struct inet_timewait_sock *)socket), tw_substate);
	else if (record->state == STATE_NEW_SYN_RECV)
		record->state = STATE_SYN_RECV;
	else if (record->state == STATE_LISTEN)
		describe_listener(socket, record);
	else
		describe_counters(socket, record);
	record->identity = mix(mix(1, (uintptr_t)socket), record->inode);
	__asm__ volatile("" ::: "memory");
	/* It has left the table, or become another connection, while it was being read. */
	if (record->state && record->state != STATE_CLOSE && COMMON(socket, skc_hash) == hash)
		batch->count++;
	tcp_walk.node = (uintptr_t)COMMON(socket, skc_nulls_node.next);
	return 0;
}

static long step_along_chain(uint32_t index, void *unused)
{
	return report_next_connection() ? 1 : 0;
}

/* Whether the whole chain is in the batch. */
__noinline int report_chain(uint32_t bucket)
{
	struct connection_batch *batch = find_connection_batch();
	uint32_t count = batch ? batch->count : 0;

	for (int try = 0; batch && try < MOST_TRIES; try++) {
		batch->count = count;
		tcp_walk.node = bucket < FIRST_LISTENER_BUCKET ? head_of_bucket(bucket) :
								 head_of_listener_bucket(bucket);
		bpf_loop(2 * CONNECTIONS_PER_BATCH, step_along_chain, NULL, 0);
		if (tcp_walk.node == ((uintptr_t)bucket << 1 | 1))
			return 1;
	}
	return 0;
}

/* Fetch the first socket of each chain of the group, and then its inode. See prefetch.h. */
static __always_inline void prefetch_chains(void)
{
	struct socket_alloc *files[CHAINS_PER_GROUP];

	if (!READS_DIRECTLY || tcp_walk.group_size < CHAINS_PER_GROUP)
		return;
#pragma unroll
	for (int i = 0; i < CHAINS_PER_GROUP; i++) {
		struct sock___tcp *address = socket_of_node(head_of_bucket(tcp_walk.group[i]));
		const volatile struct sock___tcp *socket = address;
		const volatile struct tcp_sock___tcp *tcp = TYPED((struct tcp_sock___tcp *)address);

		(void)socket->__sk_common.skc_state;
		(void)socket->__sk_common.skc_nulls_node.next;
		(void)tcp->copied_seq;
		(void)tcp->rcv_nxt;
		(void)tcp->write_seq;
		(void)tcp->srtt_us;
		(void)tcp->bytes_acked;
		(void)tcp->bytes_received;
		files[i] = (void *)socket->sk_socket;
	}
#pragma unroll
	for (int i = 0; i < CHAINS_PER_GROUP; i++) {
		const volatile struct socket_alloc *file = TYPED(files[i]);

		(void)file->vfs_inode.i_ino;
	}
}

static long report_chain_of_group(uint32_t index, int *is_whole)
{
	*is_whole = report_chain(tcp_walk.group[index % GROUP_PLACES]);
	return *is_whole ? 0 : 1;
}

/* Report all of the group, or leave all of it to the next run. Returns 1 to end this run. */
__noinline int report_group(void)
{
	struct connection_batch *batch = find_connection_batch();
	int is_whole = 1;

	if (!batch)
		return 1;

	uint32_t count = batch->count;

	prefetch_chains();
	bpf_loop(tcp_walk.group_size, report_chain_of_group, &is_whole, 0);
	tcp_walk.group_size = 0;
	if (!is_whole) {
		batch->count = count;
		return 1;
	}
	batch->next_bucket = tcp_walk.bucket > tcp_walk.mask ? NO_MORE_BUCKETS : tcp_walk.bucket;
	return batch->next_bucket == NO_MORE_BUCKETS;
}

static long step_along_table(uint32_t step, void *unused)
{
	uint32_t first = tcp_walk.bucket;
	uint64_t size = tcp_walk.group_size;

	if (bpf_probe_read_kernel(tcp_walk.heads, sizeof(tcp_walk.heads),
				  (uintptr_t *)tcp_walk.buckets + first) < 0)
		return 1;
#pragma unroll
	/* With no branch, which would be mispredicted for each bucket that is not empty. */
	for (uint32_t i = 0; i < BUCKETS_PER_STEP; i++) {
		tcp_walk.group[size % GROUP_PLACES] = first + i;
		size += ~tcp_walk.heads[i] & 1;
	}
	tcp_walk.group_size = size;
	tcp_walk.bucket += BUCKETS_PER_STEP;
	if (size < CHAINS_PER_GROUP && step + 1 < STEPS_PER_RUN && tcp_walk.bucket <= tcp_walk.mask)
		return 0;
	return report_group() ? 1 : 0;
}

/* There are few listeners, so nothing is gathered or prefetched. */
static long step_along_listeners(uint32_t step, struct connection_batch **context)
{
	struct connection_batch *batch = *context;
	uint32_t bucket = batch->next_bucket;
	uint32_t count = batch->count;

	if (!ends_chain(head_of_listener_bucket(bucket)) && !report_chain(bucket)) {
		batch->count = count;
		/* With SO_REUSEPORT, one chain can be longer than a whole batch. */
		if (count == 0) {
			batch->lacks_listeners = 1;
			batch->next_bucket = 0;
		}
		return 1;
	}
	batch->next_bucket =
		bucket - FIRST_LISTENER_BUCKET < tcp_walk.listener_mask ? bucket + 1 : 0;
	return batch->next_bucket ? 0 : 1;
}

/*
 * A namespace can have a table of its own (the sysctl tcp_child_ehash_entries), and is then left
 * out. So is the head of the ring of namespaces, which is no namespace.
 */
static long report_next_namespace(uint32_t index, void *unused)
{
	struct connection_batch *batch = find_connection_batch();
	struct net___tcp *net = (void *)tcp_walk.node;
	uint64_t count = batch ? batch->count : CONNECTIONS_PER_BATCH;

	if (!batch || count >= CONNECTIONS_PER_BATCH)
		return 1;
	if ((uintptr_t)BPF_CORE_READ(net, ipv4.tcp_death_row.hashinfo) == tcp_walk.table) {
		batch->records[count] =
			(struct connection_record){ .netns = BPF_CORE_READ(net, ns.inum) };
		batch->count++;
	}
	tcp_walk.node = (uintptr_t)BPF_CORE_READ(net, list.next) -
			bpf_core_field_offset(struct net___tcp, list);
	return tcp_walk.node == tcp_walk.own_namespace ? 1 : 0;
}

SEC("raw_tp")
int isotop_connections(const uint64_t *first_bucket)
{
	struct connection_batch *batch = find_connection_batch();
	struct task_struct *reader = (void *)bpf_get_current_task();
	struct net___tcp *net = (void *)BPF_CORE_READ(reader, nsproxy, net_ns);
	struct inet_hashinfo *table = BPF_CORE_READ(net, ipv4.tcp_death_row.hashinfo);

	if (!batch)
		return 0;
	batch->count = batch->lacks_listeners = tcp_walk.group_size = 0;
	batch->next_bucket = tcp_walk.bucket = *first_bucket;
	tcp_walk.own_namespace = tcp_walk.node = (uintptr_t)net;
	tcp_walk.table = (uintptr_t)table;
	tcp_walk.buckets = (uintptr_t)BPF_CORE_READ(table, ehash);
	tcp_walk.mask = BPF_CORE_READ(table, ehash_mask);
	tcp_walk.listener_buckets = (uintptr_t)BPF_CORE_READ(table, lhash2);
	tcp_walk.listener_mask = BPF_CORE_READ(table, lhash2_mask);
	if (tcp_walk.mask < BUCKETS_PER_STEP - 1)
		return 0;
	if (tcp_walk.bucket == BUCKET_OF_NAMESPACES) {
		bpf_loop(MOST_NAMESPACES, report_next_namespace, NULL, 0);
		batch->next_bucket = FIRST_LISTENER_BUCKET;
	} else if (tcp_walk.bucket >= FIRST_LISTENER_BUCKET) {
		bpf_loop(LISTENER_BUCKETS_PER_RUN, step_along_listeners, &batch, 0);
	} else {
		bpf_loop(STEPS_PER_RUN, step_along_table, NULL, 0);
	}
	return 0;
}
