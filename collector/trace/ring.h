/* The kernel's side of a trace: its BPF programs, their links and the ring buffer.
 * Functions that return int report their own failure. */
#ifndef TRACE_RING_H
#define TRACE_RING_H

#include <stdbool.h>
#include <sys/types.h>

#include "filter.h"
#include "target/binary.h"

struct ring_plan {
    uint32_t probes; /* a bit for each enum vmt_probe */
    bool with_stack;
    bool per_process; /* links will name a PID */
    uint32_t bytes;   /* a power of two, and at least a page */
    void (*record)(void *context, const void *data, size_t size);
    void *context;
};

struct ring;

/* Call ring_close() even if it fails. */
int ring_open(const struct ring_plan *plan, struct ring **ring);
void ring_close(struct ring *ring);

struct filter *ring_filter(struct ring *ring);

/* In one process, or in all if `pid` is 0. */
int ring_attach(struct ring *ring, const struct binary *binary, pid_t pid);
void ring_enable(struct ring *ring, bool enabled);

int ring_fd(const struct ring *ring); /* readable when records wait */

/* Delivers a batch of records. True if more may be waiting. */
bool ring_read(struct ring *ring);

uint64_t ring_dropped(const struct ring *ring);
bool ring_has_seen_target(const struct ring *ring);

#endif
