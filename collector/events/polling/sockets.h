/* The peers of other processes' sockets, from the kernel's tables. */
#ifndef EVENTS_POLLING_SOCKETS_H
#define EVENTS_POLLING_SOCKETS_H

#include <stdint.h>
#include <sys/types.h>

#include "event_records.h"

/* Fills in what `cause` says of a socket. `link` is the path of its descriptor in /proc.
 *
 * A table takes milliseconds to read, and so is read only within a budget. Past that, a new socket
 * is taken to have the peer that was last found for the same `place`, unless that is 0. */
void sockets_describe(struct wait_cause *cause, pid_t pid, const char *link, uint64_t inode,
                      uint64_t place);

#endif
