/* From a binary's declaration to a struct vmt_layout. Nothing in it is trusted. */
#ifndef LAYOUT_DECLARATION_H
#define LAYOUT_DECLARATION_H

#include <stddef.h>

#include <vmtally/layout.h>

/* Returns 0, -EPROTO for another layout than ours, or -EBADMSG. */
int layout_read(const void *section, size_t size, const struct vmt_layout **layout);
void layout_free(const struct vmt_layout *layout);

#endif
