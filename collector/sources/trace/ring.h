/* The kernel's side of a trace: its BPF programs, their links and the ring buffer.
 * Functions that return int report their own failure. */
#ifndef SOURCES_TRACE_RING_H
#define SOURCES_TRACE_RING_H

#include <stdbool.h>
#include <sys/types.h>

#include "elf/binary.h"
#include "filter.h"

struct ring_plan {
    uint64_t probes; /* a bit for each enum vmt_probe */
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
void ring_detach(struct ring *ring, const struct binary *binary);

/* Hits are recorded between these two. */
void ring_begin(struct ring *ring);
void ring_end(struct ring *ring);

int ring_fd(const struct ring *ring); /* readable when records wait */

/* Delivers up to RING_BATCH records, and says how many. The limit is for a flood, under
 * which the buffer is never empty. */
#define RING_BATCH 1024
int ring_read(struct ring *ring);

uint64_t ring_dropped(const struct ring *ring);
bool ring_has_seen_target(const struct ring *ring);

#endif
