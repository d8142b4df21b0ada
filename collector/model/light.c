#include "model/light.h"

#include <string.h>

#include <vmtally/catalogue.h>
#include <vmtally/counters.h>

struct needing {
    uint64_t wants; /* any of these */
    struct interner names;
};

static int add_if_needing(const struct vmt_counter *counter, void *context)
{
    struct needing *needing = context;

    if (counter->wants.words[0] & needing->wants)
        interner_add(&needing->names, counter->name, strlen(counter->name));
    return 0;
}

static const struct interner *names_of(struct needing *needing)
{
    if (!needing->names.count)
        vmt_counters_list(&vmt_builtin_layout, false, add_if_needing, needing);
    return &needing->names;
}

bool light_is_in_bursts(const char *counter)
{
    static struct needing in_bursts = {.wants = VMT_WANTS_IN_BURSTS};
    uint32_t number;

    return interner_find(names_of(&in_bursts), counter, strlen(counter), &number);
}

const struct interner *light_thinned(void)
{
    static struct needing thinned = {.wants = VMT_WANTS_THINNED};

    return names_of(&thinned);
}
