#ifndef EXPLAIN_THREAD_DELAYS_H
#define EXPLAIN_THREAD_DELAYS_H

#include "explain/charges.h"

/* Marks the waits of threads that delay work, and tells each line of the threads that run it. */
void thread_delays_mark(const struct charges *charges);

/* For how long threads outside Python ran or wanted to. `with_waits` adds their other waits, but
 * for those in which a pool or a server idles. */
double thread_delays_busy_in_c_ns(const struct result *result, bool with_waits);

#endif
