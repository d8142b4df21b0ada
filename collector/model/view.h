/* Filtering and regrouping a result. */
#ifndef MODEL_VIEW_H
#define MODEL_VIEW_H

#include "model/result.h"

/* When a view of stacks is to have `with_callees`. It is by the view's keys, and by function if
 * those have a stack but no function or line. */
enum view_callees { CALLEES_ALWAYS, CALLEES_IF_REGROUPED, CALLEES_NEVER };

/* All zeros keeps everything. */
struct view {
    const struct vmt_selection *selection; /* the counters to keep; NULL for all */
    unsigned by;                           /* the keys to keep; 0 for all */
    const char *file; /* keep rows whose file, or its end after a slash, matches this glob */
    size_t top;       /* keep this many rows, the largest; 0 for all */

    /* Globs as for `file`. Before all else, each stack is cut after its innermost frame that
     * matches one. A stack that has no such frame stays whole. */
    struct strings charge_to;
    enum view_callees callees;
    bool keeps_timeline;
    bool native; /* by function without line, a stack goes to its innermost frame even in C */
    bool omits_counting; /* the time that counting took leaves the rows, and the totals too */
    bool keeps_callers;  /* by function without line, stacks stay whole, and their frames lose their
                            lines */
};

/* The keys by which a collector must count in order to serve the view. */
unsigned view_keys(const struct view *view);

/* Makes a new result in one canonical order: counters by name, and rows from the
 * largest down. Totals never change: what a dropped row held becomes unattributed.
 * Zeros are dropped, except for event and rare counters. Rows that exceed their
 * total, as those of a snapshot of a running process can, are trimmed to it. */
struct result *view_apply(const struct view *view, const struct result *result);

#endif
