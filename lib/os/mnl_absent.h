/*
 * Takes the place of <libmnl/libmnl.h> in a build without libmnl. No socket can be opened, so each
 * user of netlink falls back as on a kernel that lacks it, and error_text() gives the reason.
 *
 * The other functions need a socket or a message from one, and are never reached. They are here so
 * that their callers compile; one that the library starts to use needs a line.
 */
#pragma once

#include <linux/netlink.h>
#include <sys/socket.h>

#include "os/file.h"

#define MNL_SOCKET_AUTOPID 0
#define MNL_ALIGN(length) NLMSG_ALIGN(length)
#define MNL_NLMSG_HDRLEN NLMSG_HDRLEN

struct mnl_socket;

static inline struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	errno = ERROR_NO_LIBMNL;
	return NULL;
}

#define NEVER_REACHED(declaration) \
	static inline declaration  \
	{                          \
		__builtin_trap();  \
	}

/* clang-format off */
NEVER_REACHED(int mnl_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t port))
NEVER_REACHED(int mnl_socket_close(struct mnl_socket *socket))
NEVER_REACHED(int mnl_socket_get_fd(const struct mnl_socket *socket))
NEVER_REACHED(unsigned mnl_socket_get_portid(const struct mnl_socket *socket))
NEVER_REACHED(ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *out, size_t room))
NEVER_REACHED(ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *bytes, size_t size))
NEVER_REACHED(void *mnl_nlmsg_get_payload(const struct nlmsghdr *message))
NEVER_REACHED(size_t mnl_nlmsg_get_payload_len(const struct nlmsghdr *message))
NEVER_REACHED(void *mnl_nlmsg_put_extra_header(struct nlmsghdr *message, size_t size))
NEVER_REACHED(struct nlmsghdr *mnl_nlmsg_put_header(void *bytes))
NEVER_REACHED(void *mnl_attr_get_payload(const struct nlattr *attribute))
NEVER_REACHED(uint16_t mnl_attr_get_payload_len(const struct nlattr *attribute))
NEVER_REACHED(uint16_t mnl_attr_get_type(const struct nlattr *attribute))
NEVER_REACHED(bool mnl_attr_ok(const struct nlattr *attribute, int size))
NEVER_REACHED(void mnl_attr_put_strz(struct nlmsghdr *message, uint16_t type, const char *text))
NEVER_REACHED(void mnl_attr_put_u32(struct nlmsghdr *message, uint16_t type, uint32_t number))
/* clang-format on */
