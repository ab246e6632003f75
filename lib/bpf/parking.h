/*
 * Keeps the programs and links of a feature's tracepoints open for the price of one descriptor. A
 * link lasts only while it is open, and a program's count of skipped runs can be read only through
 * its descriptor, which would make two of the host's descriptors for each tracepoint. So each pair
 * is sent to a Unix socket and never received. Closing that socket closes them all.
 */
#pragma once

#include "util/base.h"

/*
 * Park the pairs whose link is not -1, close their descriptors and set those to -1. Returns the
 * socket, or a negative errno.
 */
int parking_open(int *programs, int *links, size_t count);

/* A new descriptor of the nth program that was parked, or a negative errno. For one thread. */
int parking_copy_program(int parking, int nth);
