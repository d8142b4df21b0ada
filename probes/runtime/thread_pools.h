/* A server that starts a thread for each request would fill the rows with threads that are gone. So
 * while POOL_THREADS is wanted, and once a few have ended, a new thread joins a pool: a series of
 * threads, one at a time, that share their rows. These are for the calling thread. */
#ifndef RUNTIME_THREAD_POOLS_H
#define RUNTIME_THREAD_POOLS_H

#include "runtime/text.h"

/* What its record has for a `tid`. */
uint64_t vmt_pool_id(uint64_t tid);

/* If it is in a pool, each number in its name becomes N. */
void vmt_pool_name(struct vmt_text_buffer *name);

#endif
