/* The sampling BPF object, and the clock on each CPU that runs it. */
#ifndef SAMPLE_TICKER_H
#define SAMPLE_TICKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "filter.h"

struct ticker_plan {
    uint64_t period_ns;
    unsigned depth;      /* how many frames a tick needs: 0, 1 or SAMPLE_DEPTH */
    bool marks_counting; /* ticks need TICK_IS_COUNTING */
    int (*on_record)(void *context, void *record, size_t size);
    void *context;
};

struct ticker;

/* Reports its own failure. Call ticker_close() even then; NULL is fine. */
int ticker_open(const struct ticker_plan *plan, struct ticker **ticker);
void ticker_close(struct ticker *ticker);

struct filter *ticker_filter(struct ticker *ticker);
void ticker_switch(struct ticker *ticker, bool on);

/* Readable when records should not wait, and once a second. Others may be waiting at any time. */
int ticker_fd(const struct ticker *ticker);
void ticker_deliver(struct ticker *ticker);

/* True once a second. It then also starts sampling the CPUs that have come online. */
bool ticker_next_second(struct ticker *ticker);

/* How many ticks in CPython have found no room in the ring since the last call. */
uint64_t ticker_take_dropped(struct ticker *ticker);

#endif
