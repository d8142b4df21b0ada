#include "model/coverage.h"

#include <errno.h>
#include <stdlib.h>

#include "model/opcodes.h"

/* Stands for all pairs, which are too many to try one by one. */
#define ANY_PAIR "pair.CACHE.CACHE"

struct coverage {
    const struct result *result;
    struct vmt_selection *selected; /* NULL if it cannot be understood */
};

/* Without a schema, since the terms may be those of another version. */
static struct vmt_selection *parse(const char *set)
{
    struct vmt_selection *selection;
    char ignored[256];

    return vmt_selection_parse(NULL, set, &selection, ignored, sizeof(ignored)) ? NULL : selection;
}

struct coverage *coverage_new(const struct result *result)
{
    char *set = strings_join(&result->selected, ",");
    struct coverage *coverage = set ? malloc(sizeof(*coverage)) : NULL;

    if (coverage)
        *coverage = (struct coverage){result, parse(set)};
    free(set);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (coverage)
        vmt_selection_free(coverage->selected);
    free(coverage);
}

static bool is_selected(const struct coverage *coverage, const char *counter)
{
    size_t number;

    return result_find(coverage->result, counter, &number) ||
           (coverage->selected && vmt_selection_has(coverage->selected, counter));
}

bool coverage_has(const struct coverage *coverage, const char *counter)
{
    return is_selected(coverage, counter) && !strings_has(&coverage->result->unavailable, counter);
}

bool coverage_holds(const struct result *result, const char *term)
{
    struct vmt_selection *selection = parse(term);
    bool held = false;

    for (size_t i = 0; selection && !held && i < result_counter_count(result); i++)
        held = vmt_selection_has(selection, result_counter(result, i).name);
    vmt_selection_free(selection);
    return held;
}

/* How the counters of one term lie in what was both counted and asked for. */
struct overlap {
    const struct coverage *counted;
    const struct vmt_selection *asked;
    struct vmt_selection *term;
    bool some_inside;
    bool some_outside;
};

static int try_name(struct overlap *overlap, const char *counter)
{
    if (vmt_selection_has(overlap->term, counter)) {
        bool inside =
            is_selected(overlap->counted, counter) && vmt_selection_has(overlap->asked, counter);

        overlap->some_inside |= inside;
        overlap->some_outside |= !inside;
    }
    return overlap->some_inside && overlap->some_outside;
}

static int try_counter(const struct vmt_counter *counter, void *overlap)
{
    return try_name(overlap, counter->name);
}

static struct overlap overlap_of(const char *term, const struct coverage *counted,
                                 const struct vmt_selection *asked)
{
    struct overlap overlap = {.counted = counted, .asked = asked, .term = parse(term)};

    if (!overlap.term)
        return overlap;

    int decided = opcodes_visit_counters(try_counter, &overlap) || try_name(&overlap, ANY_PAIR) ||
                  try_name(&overlap, term);
    for (size_t i = 0; !decided && i < result_counter_count(counted->result); i++)
        decided = try_name(&overlap, result_counter(counted->result, i).name);
    vmt_selection_free(overlap.term);
    overlap.term = NULL;
    return overlap;
}

static int keep_term(struct result *narrowed, const char *term)
{
    return strings_has(&narrowed->selected, term) ? 0 : strings_append(&narrowed->selected, term);
}

/* A term that was counted only in part gives way to the input's narrower terms. A
 * counter that neither names is still known to be counted by its being present. */
int coverage_narrow(const struct result *result, const struct vmt_selection *selection,
                    struct result *narrowed)
{
    struct coverage *counted = coverage_new(result);
    bool partial = false;
    const char *term;
    int err = counted ? 0 : -ENOMEM;

    strings_clear(&narrowed->selected);
    for (size_t i = 0; !err && (term = vmt_selection_term(selection, i)); i++) {
        struct overlap overlap = {.some_inside = true};

        if (!strings_has(&result->selected, term))
            overlap = overlap_of(term, counted, selection);
        if (!overlap.some_inside)
            err = result_warn(narrowed, "'%s' was not counted", term);
        else if (overlap.some_outside)
            partial = true;
        else
            err = keep_term(narrowed, term);
    }
    for (size_t i = 0; !err && partial && i < result->selected.count; i++) {
        struct overlap overlap = overlap_of(result->selected.items[i], counted, selection);

        if (overlap.some_inside && !overlap.some_outside)
            err = keep_term(narrowed, result->selected.items[i]);
    }
    coverage_free(counted);
    return err;
}
