/* The threads of a program that is polled, and which of them to look at. */
#ifndef EVENTS_POLLING_THREADS_H
#define EVENTS_POLLING_THREADS_H

#include "events/polling/looks.h"

/* Start from `looks` and the visitor. */
struct polled_threads {
    struct looks looks;
    void (*on_child)(pid_t child, void *context); /* gets new and old ones alike; or NULL */
    void *context;

    struct polled_thread *items; /* by ID */
    size_t count;
    uint64_t unexplained_ns; /* the process's clock less those of the threads */
    uint64_t roused_ns;      /* when a dormant thread was last found to have run */
};

/* `clock_ns` is the process's CPU clock. Returns whether a thread has run. */
bool polled_threads_look(struct polled_threads *threads, uint64_t clock_ns);

/* Adds, and looks at, those that have begun. */
void polled_threads_add_new(struct polled_threads *threads);

void polled_threads_weigh_ticks(struct polled_threads *threads);
void polled_threads_end(struct polled_threads *threads);

#endif
