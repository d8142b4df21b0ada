/* Which regions two results have in common. A region is often a test, and one that only one side
 * has is no change in the code that it tests. */
#ifndef MODEL_PAIRING_H
#define MODEL_PAIRING_H

#include "model/result.h"

/* A region whose name starts so is never compared. The pytest plugin puts there what is not a
 * test's own work, and "name=value" notes on how the tests were run. */
#define PAIRING_ASIDE "vmtally: "

struct unpaired {
    const char *base; /* NULL if the region was added */
    const char *head; /* NULL if it was removed; with both, it seems to have been renamed */
};

static inline const char *unpaired_change(const struct unpaired *region)
{
    return !region->base ? "added" : !region->head ? "removed" : "renamed";
}

/* Each pair of members is for the base and the head. */
struct pairing {
    const struct result *inputs[2];
    const struct result *kept[2]; /* the inputs, less the regions that are not compared */
    struct result *regions[2];    /* one row a region; NULL unless both sides are by region */
    struct strings notes[2];      /* sets */
    struct unpaired *unpaired;    /* renamed, removed, added; each by name */
    size_t unpaired_count;
    size_t paired_count;

    struct result *copies[2]; /* private */
};

/* The inputs must outlive it. Returns 0 or an error for result_strerror(); release it either way.
 */
int pairing_make(const struct result *base, const struct result *head, struct pairing *pairing);
void pairing_release(struct pairing *pairing);

/* Warns, in `notes`, of each way in which the runs were not alike. With `any_worse`, also of
 * those that matter only as a cause of that. */
int pairing_warn(const struct pairing *pairing, bool any_worse, struct result *notes);

/* Whether there were regions, but none in common. NULL is not. */
bool pairing_is_empty(const struct pairing *pairing);

/* A test that failed in the head alone, or NULL. So is the answer for NULL. */
const char *pairing_new_failure(const struct pairing *pairing);

/* Whether the notes say that other tests ran, or in another order. */
bool pairing_order_differs(const struct pairing *pairing);

#endif
