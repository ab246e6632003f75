/* Asking the kernel for a dump over netlink. */
#pragma once

#if HAVE_LIBMNL
#include <libmnl/libmnl.h>
#else
#include "os/mnl_absent.h"
#endif

#include "util/base.h"

/* Takes one message of a dump, whose length is sound. Returns 0, or a negative errno to end it. */
typedef int (*netlink_visit)(const struct nlmsghdr *message, void *data);

/* In the network namespace of the calling thread. */
int netlink_open(int family, struct mnl_socket **out);

/* The same in the namespace behind a descriptor, which lives on until the socket is closed. */
int netlink_open_in(int namespace_fd, int family, struct mnl_socket **out);

/*
 * The same for many namespaces in a row. A thread that has entered one may lack the right to come
 * back, so a thread of its own does that. The first call starts it, with `*opener` at NULL. It
 * keeps the last namespace alive until netlink_opener_end().
 */
struct netlink_opener;
int netlink_opener_open(struct netlink_opener **opener, int namespace_fd, int family,
			struct mnl_socket **out);
void netlink_opener_end(struct netlink_opener **opener);

/* For CLEANUP. */
void netlink_close(struct mnl_socket **socket);

/*
 * Send a request and visit the replies to its end. Give each its own sequence number. -EAGAIN if
 * the list changed meanwhile: ask again.
 */
int netlink_dump(struct mnl_socket *socket, const struct nlmsghdr *request, netlink_visit visit,
		 void *data);

/* One datagram of replies, aligned to 4 bytes. 1 if more will follow, 0 at the end, or an error. */
int netlink_parse(const void *bytes, size_t length, uint32_t sequence, netlink_visit visit,
		  void *data);

/* The payload of an attribute that follows a header of `header_size`, or NULL and a length of 0. */
const void *netlink_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type,
			      size_t *length);

/* The same within `size` bytes, such as the payload of another attribute. */
const void *netlink_find(const void *bytes, size_t size, size_t header_size, uint16_t type,
			 size_t *length);

/* As mnl_nlmsg_ok(), which takes a length of 2 GiB for a negative one and lets it pass. */
bool netlink_message_fits(const struct nlmsghdr *message, size_t length);
