/* Which regions two results have in common. A region is often a test, and one that only one side
 * has is no change in the code that it tests. */
#ifndef COMPARE_PAIRING_H
#define COMPARE_PAIRING_H

#include "compare/allowances.h"

struct unpaired {
    const char *base; /* NULL if the region was added */
    const char *head; /* NULL if it was removed; with both, it seems to have been renamed */
    bool is_void;     /* the side that lacks it has it, failed or skipped */
};

static inline const char *unpaired_change(const struct unpaired *region)
{
    if (region->is_void)
        return "failed or skipped";
    return !region->base ? "added" : !region->head ? "removed" : "renamed";
}

/* Each pair of members is for the base and the head. */
struct pairing {
    const struct result *inputs[SIDES];
    const struct result *kept[SIDES]; /* the inputs, less the regions that are not compared */
    struct runs sides[SIDES];         /* zeros unless both sides are by region */
    struct allowances allowances;
    struct unpaired *unpaired; /* renamed, removed, added; each by name */
    size_t unpaired_count;
    size_t paired_count;

    /* Private. */
    struct result *copies[SIDES];
    bool lists_absence; /* a region that a side lacks did not run there */
};

/* The inputs must outlive it. */
void pairing_make(const struct result *base, const struct result *head,
                  const struct gate_rules *rules, struct pairing *pairing);

/* Makes `kept` anew, after more regions have become exempt. */
void pairing_keep(struct pairing *pairing);
void pairing_release(struct pairing *pairing);

/* Warns of each way in which the runs were not alike. With `any_worse`, also of
 * those that matter only as a cause of that. */
void pairing_warn(const struct pairing *pairing, bool any_worse, struct problems *problems);

/* A test that failed in the head alone and in every run there, or NULL. So is the answer for NULL.
 */
const char *pairing_new_failure(const struct pairing *pairing);

/* Whether the notes say that other tests ran, or in another order. */
bool pairing_order_differs(const struct pairing *pairing);

#endif
