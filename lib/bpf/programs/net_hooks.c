/*
 * Adds the bytes of each send and receive on a TCP or UDP socket to the calling process's account.
 * The account lasts until the process has been reaped, and its key has the start time.
 *
 * splice(2) from a TCP socket passes no tracepoint that has its length. So each socket remembers
 * how far its stream has been counted, and a splice is given the bytes from there on.
 */
#include "hook_scope.h"

enum { FAMILY_INET = 2, FAMILY_INET6 = 10 };
enum { TYPE_STREAM = 1, TYPE_DATAGRAM };
enum { PROTOCOL_TCP = 6, PROTOCOL_UDP = 17, PROTOCOL_MPTCP = 262 };
enum { RECEIVE_PEEK = 2, RECEIVE_ERROR_QUEUE = 0x2000 };
enum { SOCKET_HAS_FIN = 1 << 1 };
enum { STORAGE_CREATE = 1 };

struct {
	__uint(type, HOOK_HASH);
	__uint(map_flags, HOOK_ALLOCATE_ON_USE);
	__uint(max_entries, HOOK_PROCESSES);
	__type(key, struct hook_key);
	__type(value, struct net_account);
} net_accounts SEC(".maps");

struct stream_mark {
	uint32_t position;
	uint32_t is_set;
};

/* The kernel keeps a mark in its socket, and frees the two together. */
struct {
	__uint(type, HOOK_SOCKET_STORAGE);
	__uint(map_flags, HOOK_ALLOCATE_ON_USE);
	__type(key, int);
	__type(value, struct stream_mark);
} net_marks SEC(".maps");

static __always_inline void refuse_account(const struct hook_settings *settings)
{
	struct net_account *refused = bpf_map_lookup_elem(&net_accounts, &NET_REFUSED_KEY);

	count_refusal(settings);
	if (!refused)
		return;
	refused->process.start_ticks = ticks_of(settings, bpf_ktime_get_boot_ns());
	refused->partial = true;
}

/* Of the current process. NULL if that is out of scope, or the map is full. */
static __always_inline struct net_account *find_account(const struct hook_settings *settings)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct hook_key key = key_of(task);
	struct net_account *account = bpf_map_lookup_elem(&net_accounts, &key);

	if (account && account->epoch == settings->epoch)
		return account;

	struct net_account fresh = { .epoch = settings->epoch };

	if (!is_in_scope(settings, task, &fresh.process))
		return NULL;
	if (account) {
		account->epoch = fresh.epoch;
		return account;
	}
	fresh.partial = lived_through_refusal(&fresh.process);
	/* This also fails if another thread was quicker. */
	bpf_map_update_elem(&net_accounts, &key, &fresh, HOOK_NEW_ENTRY);
	account = bpf_map_lookup_elem(&net_accounts, &key);
	if (!account)
		refuse_account(settings);
	return account;
}

/* PROTOCOL_TCP, PROTOCOL_UDP or 0. The kernel uses its own sockets from any task that it likes. */
static __always_inline int protocol_of(struct sock___hooks *socket)
{
	unsigned family = socket->__sk_common.skc_family;
	unsigned protocol = socket->sk_protocol;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
	bool is_kernels = BPF_CORE_READ_BITFIELD(socket, sk_kern_sock);

	if ((family != FAMILY_INET && family != FAMILY_INET6) || is_kernels)
		return 0;
	if (socket->sk_type == TYPE_STREAM)
		return protocol == PROTOCOL_TCP || protocol == PROTOCOL_MPTCP ? PROTOCOL_TCP : 0;
	return socket->sk_type == TYPE_DATAGRAM && protocol == PROTOCOL_UDP ? PROTOCOL_UDP : 0;
}

/* False if the bytes are not counted. */
static __always_inline bool count_bytes(struct sock___hooks *socket, int length, bool received)
{
	const struct hook_settings *settings = settings_of_hooks();
	int protocol = length > 0 ? protocol_of(socket) : 0;
	struct net_account *account = settings && protocol ? find_account(settings) : NULL;

	if (!account)
		return false;
	if (protocol == PROTOCOL_TCP)
		__sync_fetch_and_add(&account->bytes[NET_TCP_SEND + received], length);
	else
		__sync_fetch_and_add(&account->bytes[NET_UDP_SEND + received], length);
	return true;
}

SEC("tp_btf/sock_send_length")
int isotop_net_send(uint64_t *arguments)
{
	count_bytes((void *)arguments[0], (int)arguments[1], false);
	return 0;
}

/* How far the stream has been read. A FIN takes a sequence number, and is no byte. */
static __always_inline uint32_t read_position(struct sock___hooks *socket,
					      struct tcp_sock___hooks *tcp)
{
	uint32_t position = tcp->copied_seq;
	bool past_fin =
		(socket->__sk_common.skc_flags & SOCKET_HAS_FIN) && position == tcp->rcv_nxt;

	return position - past_fin;
}

SEC("tp_btf/sock_recv_length")
int isotop_net_receive(uint64_t *arguments)
{
	struct sock___hooks *socket = (void *)arguments[0];

	if ((arguments[2] & (RECEIVE_PEEK | RECEIVE_ERROR_QUEUE)) ||
	    !count_bytes(socket, (int)arguments[1], true))
		return 0;

	struct tcp_sock___hooks *tcp = (void *)bpf_skc_to_tcp_sock(socket);

	if (!tcp)
		return 0;

	struct stream_mark *mark = bpf_sk_storage_get(&net_marks, socket, NULL, STORAGE_CREATE);

	if (mark)
		*mark = (struct stream_mark){ read_position(socket, tcp), true };
	return 0;
}

/* The number of the system call that the current task is in, or -1. */
static __always_inline long current_call(void)
{
	void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm64 = registers;

	if (bpf_core_field_exists(x86->orig_ax))
		return (long)x86->orig_ax;
	return bpf_core_field_exists(arm64->syscallno) ? arm64->syscallno : -1;
}

/* TCP passes this tracepoint whenever it has handed out data. */
SEC("tp_btf/tcp_rcv_space_adjust")
int isotop_net_splice(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct sock___hooks *socket = (void *)arguments[0];

	if (!settings || current_call() != settings->splice_call || !protocol_of(socket))
		return 0;

	struct tcp_sock___hooks *tcp = (void *)bpf_skc_to_tcp_sock(socket);
	struct net_account *account = find_account(settings);

	if (!tcp || !account)
		return 0;

	struct stream_mark *mark = bpf_sk_storage_get(&net_marks, socket, NULL, STORAGE_CREATE);
	uint32_t position = read_position(socket, tcp);
	/* Until its first read, a connection has its beginning and the time of that in here. */
	uint32_t from = tcp->rcvq_space.seq;
	bool is_new = (int64_t)tcp->rcvq_space.time * 1000 + settings->monotonic_offset_ns >=
		      settings->began_ns;

	/* Keeps the compiler from using one load for either place, which the verifier refuses. */
	asm volatile("" : "+r"(from));
	if (mark && mark->is_set)
		from = mark->position;
	if (mark && (mark->is_set || is_new))
		__sync_fetch_and_add(&account->bytes[NET_TCP_RECV], position - from);
	else
		account->partial = true;
	if (mark)
		*mark = (struct stream_mark){ position, true };
	return 0;
}

SEC("tp_btf/sched_process_fork")
int isotop_net_fork(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct hook_identity process;

	if (settings && settings->scoped)
		admit_child(settings, (void *)arguments[0], (void *)arguments[1], &process);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int isotop_net_exit(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct task_struct *task = (void *)arguments[0];
	struct hook_identity process;

	if (settings && settings->scoped && ends_process(task) &&
	    identify(settings, task, &process))
		bpf_map_delete_elem(&hook_members, &process);
	return 0;
}

SEC("tp_btf/sched_process_free")
int isotop_net_free(uint64_t *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	const struct hook_key key = { task->start_boottime, task->tgid };

	/* Most have no account, and a lookup takes no lock. */
	if (task->pid == task->tgid && bpf_map_lookup_elem(&net_accounts, &key))
		bpf_map_delete_elem(&net_accounts, &key);
	return 0;
}
