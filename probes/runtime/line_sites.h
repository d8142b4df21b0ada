/* Sites for all the lines of a function at once, so that a count needs an index and no search.
 * These functions take the lock themselves. */
#ifndef RUNTIME_LINE_SITES_H
#define RUNTIME_LINE_SITES_H

#include "runtime/rows.h"

#define VMT_UNITS_LIMIT 8192 /* of a function's code; a longer one must do with plain sites */

/* The line of each code unit in turn, or 0. It is called with the lock held. */
typedef int vmt_next_line(void *context);

/* The record of some code's lines, or VMT_NO_ROOM. */
uint32_t vmt_lines_intern(size_t units, vmt_next_line *next_line, void *context);

/* Never NULL: without room, they are sites that nobody reads. `context` is as in a row's key. */
struct vmt_line_sites *vmt_line_sites_intern(struct vmt_writer *writer, uint32_t slot,
                                             uint32_t context, uint32_t lines,
                                             const struct vmt_hit *hit);

extern uint16_t vmt_no_lines[VMT_UNITS_LIMIT] __attribute__((visibility("hidden")));

/* For each code unit, the index of its count. */
static inline const uint16_t *vmt_line_sites_indices(const struct vmt_line_sites *sites)
{
    const struct vmt_lines *lines;

    if (!sites->lines)
        return vmt_no_lines;
    lines = vmt_at(sites->lines);
    return (const uint16_t *)&lines->lines[lines->length];
}

#endif
