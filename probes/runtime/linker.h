/* Lists the loaded objects without waiting for the dynamic linker's lock. Its holder may be waiting
 * for our GIL, as threadpoolctl does, and glibc leaves it locked for good in a forked child. */
#ifndef RUNTIME_LINKER_H
#define RUNTIME_LINKER_H

#include "runtime/system.h"

typedef int vmt_object_visitor(struct dl_phdr_info *object, size_t size, void *context);

/* As dl_iterate_phdr(), but false if another thread has the lock. */
bool vmt_linker_try_walk(vmt_object_visitor *visit, void *context);

/* For a forked child: frees the lock if a walk of ours had it. */
void vmt_linker_after_fork(void);

bool vmt_is_linker(const struct dl_phdr_info *object);

#endif
