/* Layout 1 declared only its opcodes; the rest was fixed. This says it all as layout 2 does. */
#ifndef LAYOUT_SCHEMA1_H
#define LAYOUT_SCHEMA1_H

#include <stddef.h>

/* Replaces `size` with that of the declaration, which is to be freed and has yet to be checked.
 * Returns 0, -ENOMEM or -EBADMSG. */
int schema1_declare(const void *section, size_t *size, void **declaration);

#endif
