#include "sources/counts/unavailable.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

struct search {
    const struct vmt_selection *selection;
    const struct vmt_layout *layout;
    struct vmt_wants served;
    struct strings declared; /* the layout's counters that are not named after opcodes */
    struct strings *names;
};

static bool follows_opcodes(const char *counter)
{
    static const char *const prefixes[] = {"opcode.", "pair.", "spec.", "miss."};

    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (text_starts_with(counter, prefixes[i]))
            return true;
    }
    return false;
}

/* Returns 1 at a pair, since what holds for one holds for all, and they come last. */
static int conclude(const struct search *search, const char *counter, bool available)
{
    char glob[VMT_NAME_LIMIT];

    snprintf(glob, sizeof(glob), "%.*s.*", (int)strcspn(counter, "."), counter);
    if (!available)
        strings_insert(search->names, follows_opcodes(counter) ? glob : counter);
    return text_starts_with(counter, "pair.");
}

static int check_theirs(const struct vmt_counter *counter, void *context)
{
    struct search *search = context;

    if (!vmt_selection_has(search->selection, counter->name))
        return 0;
    if (!follows_opcodes(counter->name))
        strings_insert(&search->declared, counter->name);
    return conclude(search, counter->name,
                    !vmt_wants_any(vmt_wants_without(counter->wants, search->served)));
}

static int check_ours(const struct vmt_counter *counter, void *context)
{
    const struct search *search = context;

    if (!vmt_selection_has(search->selection, counter->name))
        return 0;
    return conclude(search, counter->name,
                    follows_opcodes(counter->name) ? search->layout->opcodes.length > 0
                                                   : strings_has(&search->declared, counter->name));
}

void unavailable_find(const struct vmt_selection *selection, const struct vmt_layout *layout,
                      struct vmt_wants served, struct strings *names)
{
    struct search search = {selection, layout, served, {0}, names};
    bool with_pairs = vmt_selection_may_have_pairs(selection);

    vmt_counters_list(layout, with_pairs, check_theirs, &search);
    vmt_counters_list(&vmt_builtin_layout, with_pairs, check_ours, &search);
    strings_clear(&search.declared);
}
