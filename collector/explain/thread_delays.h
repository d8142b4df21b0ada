#ifndef EXPLAIN_THREAD_DELAYS_H
#define EXPLAIN_THREAD_DELAYS_H

#include "explain/charges.h"

/* Marks the waits of threads that delay work, and tells each line of the threads that run it. */
void thread_delays_mark(const struct charges *charges);

#endif
