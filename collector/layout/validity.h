/* Whether a layout from someone else's file is safe to use: its names are plain words, each index
 * is within its list, and naming its counters takes a bounded time. */
#ifndef LAYOUT_VALIDITY_H
#define LAYOUT_VALIDITY_H

#include <stddef.h>

#include <vmtally/layout.h>

bool layout_is_valid(const struct vmt_layout *layout);

/* Whether a field of this size holds a version such as "3.13.5+", or nothing. */
bool layout_is_version(const char *text, size_t size);

#endif
