/* Memory for counting. It comes straight from mmap(), so that all of it can be given back, and so
 * that we make no system call that CPython's own allocator does not.
 *
 * Under a limit such as RLIMIT_AS, the last of the memory belongs to the program. We take some
 * only if VMT_HEADROOM more could be had afterwards. Nothing here changes errno. */
#ifndef RUNTIME_MEMORY_H
#define RUNTIME_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#define VMT_HEADROOM ((size_t)16 << 20)

/* Zeroed and page-aligned, or NULL. */
void *vmt_map(size_t size);
void vmt_unmap(void *memory, size_t size); /* NULL is fine */

/* Whether the host may take this much on our behalf from another allocator. */
bool vmt_may_take(size_t size);

/* The answers above are remembered for a while, to save system calls. This forgets them. */
void vmt_forget_room(void);

#endif
