#include "os/taskstats_request.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>

static struct nlmsghdr *compose(void *room, size_t size, uint16_t family, uint8_t command)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(room, 0, size));
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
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

int taskstats_find_family(struct mnl_socket *socket, uint16_t *family)
{
	_Alignas(8) char room[64];
	struct nlmsghdr *request = compose(room, sizeof(room), GENL_ID_CTRL, CTRL_CMD_GETFAMILY);

	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, TASKSTATS_GENL_NAME);
	return netlink_dump(socket, request, take_family, family);
}

struct nlmsghdr *taskstats_compose(void *room, size_t size, uint16_t family)
{
	return compose(room, size, family, TASKSTATS_CMD_GET);
}
