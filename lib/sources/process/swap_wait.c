#include "sources/process/swap_wait.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>

#include "os/taskstats_request.h"

/* Where struct taskstats has swapin_delay_total. */
#define SWAP_WAIT_AT 56
#define SHIFTED_SWAP_WAIT_AT 88

#define REQUEST_BYTES 64

bool swap_wait_parse(const void *bytes, size_t length, uint64_t *wait_ns)
{
	const void *process =
		netlink_find(bytes, length, GENL_HDRLEN, TASKSTATS_TYPE_AGGR_TGID, &length);
	const char *stats = netlink_find(process, length, 0, TASKSTATS_TYPE_STATS, &length);
	uint16_t version;

	if (length < SHIFTED_SWAP_WAIT_AT + sizeof(*wait_ns))
		return false;
	memcpy(&version, stats, sizeof(version));
	memcpy(wait_ns,
	       stats + (version == TASKSTATS_SHIFTED_VERSION ? SHIFTED_SWAP_WAIT_AT : SWAP_WAIT_AT),
	       sizeof(*wait_ns));
	return true;
}

static int take_wait(const struct nlmsghdr *answer, void *wait_ns)
{
	return swap_wait_parse(mnl_nlmsg_get_payload(answer), mnl_nlmsg_get_payload_len(answer),
			       wait_ns) ?
		       0 :
		       -EPROTO;
}

int swap_waits_open(struct swap_waits *waits)
{
	uint64_t own_ns;
	int error = netlink_open(NETLINK_GENERIC, &waits->socket);

	if (!error)
		error = taskstats_find_family(waits->socket, &waits->family);
	return error ? error : swap_waits_read(waits, getpid(), &own_ns);
}

void swap_waits_close(struct swap_waits *waits)
{
	netlink_close(&waits->socket);
}

int swap_waits_read(struct swap_waits *waits, int32_t pid, uint64_t *wait_ns)
{
	_Alignas(8) char room[REQUEST_BYTES];
	struct nlmsghdr *request = taskstats_compose(room, sizeof(room), waits->family);

	request->nlmsg_seq = ++waits->sequence;
	mnl_attr_put_u32(request, TASKSTATS_CMD_ATTR_TGID, (uint32_t)pid);
	return netlink_dump(waits->socket, request, take_wait, wait_ns);
}
