/* Getting a thread of CPython 3.13 or later to look at its requests, through its eval breaker.
 * None is stopped or signalled, and one that is blocked stays so. Silent. */
#ifndef AGENT_INTERRUPT_H
#define AGENT_INTERRUPT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <vmtally/wakeup.h>

#define STORES_LIMIT 4

/* The process goes on running. So a store must be of a constant, which does no harm whatever the
 * process has written there since we looked. */
struct store {
    uint64_t address; /* 0 ends a list */
    const void *bytes;
    size_t size;
};

/* Makes the stores in order, with one system call, if `check` has just found their memory in use.
 * Ctrl-Z cannot come between the two, nor, where we may, another task. Returns 1 if they were made,
 * else 0 or a negative errno. */
int stores_make(pid_t pid, const struct store stores[STORES_LIMIT],
                bool (*check)(const void *context), const void *context);

enum interrupt_whom {
    INTERRUPT_FIRST,   /* the thread that started the interpreter, and at once */
    INTERRUPT_RUNNING, /* then, if there is no answer, any that holds the GIL; all without one */
    INTERRUPT_ALL,
};

struct interrupt {
    pid_t pid;
    uint64_t runtime; /* the addresses of _PyRuntime and of the interpreter's state */
    uint64_t interpreter;
    enum interrupt_whom whom;
    /* To be made first, at offsets in the thread's state, unless the 32 bits at `taken` are set. */
    struct store request[STORES_LIMIT - 1];
    uint64_t taken;
    bool (*may_ask)(uint64_t thread, const void *context); /* may take its time; NULL for any */
    bool (*answered)(const void *context); /* NULL if the answer is that `taken` is cleared */
    const void *context;
};

/* Fails with -EAGAIN if threads come and go too fast to be listed, and with -ELIBEXEC if
 * may_ask() has ruled all of them out. */
int interrupt_threads(const struct interrupt *interrupt);

/* Visits the addresses of the interpreter's thread states, until a result is not 0. */
int interrupt_visit_threads(const struct interrupt *interrupt,
                            int (*visit)(uint64_t thread, const void *context),
                            const void *context);

/* How many it has made so far, or 0 if unknown. */
uint64_t interrupt_threads_made(const struct interrupt *interrupt);

#endif
