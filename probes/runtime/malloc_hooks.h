/* Samples what CPython and C libraries get from malloc() and its kin.
 *
 * A hook calls the function that the process would have called, and stays valid for good. So a call
 * may be under way, or a library may have kept a hook's address, when the hooks are taken out.
 *
 * A pointer to malloc() or free() from before the hooks is unequal to a later one. A block that
 * ctypes or cffi gives straight to free() seems to be kept until its address is used again. */
#ifndef RUNTIME_MALLOC_HOOKS_H
#define RUNTIME_MALLOC_HOOKS_H

#include <stdbool.h>

/* Puts them in or takes them out, as samples are wanted or not. The lock must be free. */
void vmt_malloc_hooks_update(void);

/* Whether they are wanted. It needs the lock. */
void vmt_malloc_hooks_want(bool on);

/* Hooks the libraries that have come unseen: dlopen() can be called through no slot, or allocate
 * before it has loaded one. Marks the counts as short if another tool has taken the place of ours.
 */
void vmt_malloc_hooks_check(void);

#endif
