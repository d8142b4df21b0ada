/* The groups of counters. A group is the first word of its counters' names. */
#ifndef VMTALLY_GROUPS_H
#define VMTALLY_GROUPS_H

/* clang-format off */

/* Groups whose counters are a plain list in the catalogue, with one slot each.
 * X(ID, prefix, the list, the want that switches it on, whether its counts have a place) */
#define VMT_PLAIN_GROUPS(X) \
    X(FRAME, frame, VMT_FRAME_COUNTERS, FRAMES, false) \
    X(OBJECT, object, VMT_OBJECT_COUNTERS, OBJECTS, false)

/* clang-format on */

#endif
