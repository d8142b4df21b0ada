#ifndef EXPLAIN_TASK_DELAYS_H
#define EXPLAIN_TASK_DELAYS_H

#include "explain/charges.h"

/* Marks the waits of asyncio's tasks that delay work. */
void task_delays_mark(const struct charges *charges);

#endif
