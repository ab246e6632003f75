#include "sources/process/swap_wait.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>

/* Where struct taskstats has swapin_delay_total. Version 15 (Linux 6.14) alone has it elsewhere. */
#define SWAP_WAIT_AT 56
#define SHIFTED_VERSION 15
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
	memcpy(wait_ns, stats + (version == SHIFTED_VERSION ? SHIFTED_SWAP_WAIT_AT : SWAP_WAIT_AT),
	       sizeof(*wait_ns));
	return true;
}

static struct nlmsghdr *compose(struct swap_waits *waits, void *room, uint16_t family,
				uint8_t command)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(room);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	request->nlmsg_seq = ++waits->sequence;
	header->cmd = command;
	header->version = TASKSTATS_GENL_VERSION;
	return request;
}

static int take_family(const struct nlmsghdr *answer, void *family)
{
	size_t length;
	const void *id = netlink_attribute(answer, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID, &length);

	if (length != sizeof(uint16_t))
		return -EPROTO;
	memcpy(family, id, length);
	return 0;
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
	_Alignas(8) char room[REQUEST_BYTES] = { 0 };
	uint64_t own_ns;
	int error = netlink_open(NETLINK_GENERIC, &waits->socket);

	if (error)
		return error;

	struct nlmsghdr *request = compose(waits, room, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);

	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, TASKSTATS_GENL_NAME);
	error = netlink_dump(waits->socket, request, take_family, &waits->family);
	return error ? error : swap_waits_read(waits, getpid(), &own_ns);
}

void swap_waits_close(struct swap_waits *waits)
{
	netlink_close(&waits->socket);
}

int swap_waits_read(struct swap_waits *waits, int32_t pid, uint64_t *wait_ns)
{
	_Alignas(8) char room[REQUEST_BYTES] = { 0 };
	struct nlmsghdr *request = compose(waits, room, waits->family, TASKSTATS_CMD_GET);

	mnl_attr_put_u32(request, TASKSTATS_CMD_ATTR_TGID, (uint32_t)pid);
	return netlink_dump(waits->socket, request, take_wait, wait_ns);
}
