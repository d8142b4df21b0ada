/* From a site's function or call to the place, thread and stack of its row. */
#ifndef LAYOUT_CALLS_H
#define LAYOUT_CALLS_H

#include "layout/records.h"
#include "model/key.h"

/* The function of the frame that stands for those past a limit. It has no file. */
#define CALLS_LEFT_OUT "(frames left out)"

/* Start from the first field. */
struct calls {
    const struct records *records;
    bool cut; /* a stack has had frames left out */

    struct stacks table;
    const struct stack **callers; /* by record: the stack that leads up to that call */
};

/* Adds to the key those of the keys `by` that the site has. The key is valid as long as `calls`
 * and the snapshot are. Returns as stacks_push(). */
int calls_describe(struct calls *calls, const struct vmt_site *site, unsigned by, struct key *key);

void calls_clear(struct calls *calls);

#endif
