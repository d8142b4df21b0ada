/* Writing to a process that goes on running. So a store must be of a constant, which does no harm
 * whatever the process has written there since we looked. Silent. */
#ifndef AGENT_STORES_H
#define AGENT_STORES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STORES_LIMIT 4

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

#endif
