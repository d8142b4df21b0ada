/* Between counters, which users select, and probes, which fire. */
#ifndef SOURCES_TRACE_NAMES_H
#define SOURCES_TRACE_NAMES_H

#include <vmtally/selection.h>

#include "sources/trace/hit.h"

struct names {
    const struct vmt_selection *selection;
    uint64_t probes; /* a bit for each enum vmt_probe that serves a selected counter */
    char first[VMT_PROBE_COUNT][VMT_NAME_LIMIT]; /* each one's first selected counter */
};

void names_init(struct names *names, const struct vmt_selection *selection);

/* The first term of the selection that no probe serves, or NULL. */
const char *names_untraceable(const struct vmt_selection *selection);

/* The selected counter that the hit adds to, the broadest if there are several; NULL
 * if there is none. `layout` is that of the file that fired. */
const char *names_of_hit(const struct names *names, const struct vmt_layout *layout,
                         const struct hit *hit, char buffer[VMT_NAME_LIMIT]);

#endif
