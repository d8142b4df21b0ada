/* Threads that each wait for a lock that the next one holds. Each has its finding, however short.
 */
#include <string.h>

#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges) {
        if (reason_is_deadlock(charge->row->key.detail))
            search_claim_wait(search, charge, charge->path->charged);
    }
    search_report_lines(search, 1);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const char *holder =
        reason_object(evidence_top_row(finding->evidence, KIND_WAIT_TIME).key->detail);
    int length = (int)(strrchr(holder, '[') ? strrchr(holder, '[') - holder : 0);

    (void)charges;
    fputs("It will wait here for ever. The lock's holder ", out);
    if (length > 1)
        fprintf(out, "is in %.*s, and ", length > 60 ? 60 : length - 1, holder);
    fputs("waits in turn for a lock of this thread's.", out);
    return "Take the locks in the same order everywhere; or, if one thread takes a lock twice, use "
           "an RLock. `vmtally dump` shows the threads.";
}

const struct rule rule_deadlock = {
    .kind = "deadlock",
    .set = "waits",
    .is_of_wall_time = true,
    .find = find,
    .describe = describe,
};
