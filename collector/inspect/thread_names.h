/* The names that `threading` has for the threads of the process that the reader is looking at. */
#ifndef INSPECT_THREAD_NAMES_H
#define INSPECT_THREAD_NAMES_H

#include <stdint.h>

/* `tid` is in the process's own PID namespace, and `name` lasts for the call. */
void thread_names_visit(void (*visit)(void *context, uint32_t tid, const char *name),
                        void *context);

/* It changes when a thread is started, and is 0 while there is only one. */
uint64_t thread_names_serial(void);

#endif
