/* The selected counters that an interpreter cannot give. */
#ifndef SOURCES_COUNTS_UNAVAILABLE_H
#define SOURCES_COUNTS_UNAVAILABLE_H

#include <vmtally/selection.h>

#include "base/strings.h"

/* Adds to the set `names` those that the layout lacks or that need more than is `served`. Counters
 * that are named after opcodes come as a glob such as "pair.*", and an opcode that this CPython
 * does not have is simply never executed. */
void unavailable_find(const struct vmt_selection *selection, const struct vmt_layout *layout,
                      struct vmt_wants served, struct strings *names);

#endif
