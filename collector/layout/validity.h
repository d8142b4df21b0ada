/* Whether a layout from someone else's file is safe to use: its names are plain words, each index
 * is within its list, and naming its counters takes a bounded time. */
#ifndef LAYOUT_VALIDITY_H
#define LAYOUT_VALIDITY_H

#include <vmtally/layout.h>

bool layout_is_valid(const struct vmt_layout *layout);

#endif
