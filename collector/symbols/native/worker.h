/* A child process that reads libraries for the collector. They are the watched program's, and a
 * hostile one can make libelf or libdw crash, loop or take all memory. That ends only the worker.
 * It uses none of libdw's functions that look for debug information, on the network or elsewhere.
 */
#ifndef SYMBOLS_NATIVE_WORKER_H
#define SYMBOLS_NATIVE_WORKER_H

#include <sys/types.h>

#include "symbols/native/site.h"

#define WORKER_SLOTS 256       /* for libraries */
#define VDSO_SLOT WORKER_SLOTS /* is always filled: every process has the same */

/* All zeros is one that is not running. */
struct worker {
    pid_t pid;
    int socket;
};

int worker_start(struct worker *worker);
void worker_stop(struct worker *worker);

/* Describes the code at an offset in the library of a slot. Unless `fd` is -1, that file is put in
 * the slot first. Returns false if no answer comes, and the worker must then be stopped. */
bool worker_ask(const struct worker *worker, unsigned slot, int fd, uint64_t offset,
                struct site *site);

#endif
