#include "model/coverage.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/kind.h"
#include "model/opcodes.h"

/* Stands for all pairs, which are too many to try one by one. */
#define ANY_PAIR "pair.CACHE.CACHE"

struct coverage {
    const struct result *result;
    struct vmt_selection *selected; /* NULL if it cannot be understood */
    struct strings globs;           /* those among the unavailable */
};

/* Without a layout, since the terms may be those of another version. A set that cannot be
 * understood is no error, and gives NULL. */
static struct vmt_selection *parse(const char *set)
{
    struct vmt_selection *selection;
    char ignored[256];

    if (vmt_selection_parse(NULL, set, &selection, ignored, sizeof(ignored)) == -ENOMEM)
        memory_exhausted();
    return selection;
}

bool coverage_is_glob(const char *unavailable)
{
    return strpbrk(unavailable, "*?[") != NULL;
}

struct coverage *coverage_new(const struct result *result)
{
    char *set = strings_join(&result->selected, ",");
    struct coverage *coverage = memory_alloc(1, sizeof(*coverage));

    *coverage = (struct coverage){.result = result, .selected = parse(set)};
    free(set);
    for (size_t i = 0; i < result->unavailable.count; i++) {
        if (coverage_is_glob(result->unavailable.items[i]))
            strings_append(&coverage->globs, result->unavailable.items[i]);
    }
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (!coverage)
        return;
    vmt_selection_free(coverage->selected);
    strings_clear(&coverage->globs);
    free(coverage);
}

/* Most builds lack the reference counts, and one that has them never leaves them at 0. */
static bool is_selected(const struct coverage *coverage, const char *counter)
{
    size_t number;

    return result_find(coverage->result, counter, &number) ||
           (coverage->selected && vmt_selection_has(coverage->selected, counter) &&
            !opcodes_is_reference_counter(counter));
}

static bool glob_fits(const char *glob, const char *counter)
{
    return fnmatch(glob, counter, FNM_CASEFOLD) == 0;
}

bool coverage_lacks(const struct coverage *coverage, const char *counter)
{
    for (size_t i = 0; i < coverage->globs.count; i++) {
        if (glob_fits(coverage->globs.items[i], counter))
            return true;
    }
    return strings_contains(&coverage->result->unavailable, counter);
}

bool coverage_has(const struct coverage *coverage, const char *counter)
{
    return is_selected(coverage, counter) && !coverage_lacks(coverage, counter);
}

/* A search among the names that a result's counters could have. */
struct search {
    bool (*decides)(void *context, const char *counter);
    void *context;
};

static int try_counter(const struct vmt_counter *counter, void *context)
{
    const struct search *search = context;

    return search->decides(search->context, counter->name);
}

static bool search_names(const struct result *result, bool (*decides)(void *, const char *),
                         void *context)
{
    bool decided = opcodes_visit_counters(try_counter, &(struct search){decides, context}) ||
                   decides(context, ANY_PAIR);

    for (size_t i = 0; !decided && i < result->estimated.count; i++)
        decided = decides(context, result->estimated.items[i]);
    for (size_t i = 0; !decided && i < result_counter_count(result); i++)
        decided = decides(context, result_counter(result, i).name);
    return decided;
}

static bool is_placed(void *coverage, const char *counter)
{
    return is_selected(coverage, counter) && kind_traits(counter).has_place;
}

bool coverage_has_place(const struct coverage *coverage)
{
    return search_names(coverage->result, is_placed, (void *)coverage);
}

/* An item of `unavailable`, and what was asked for. */
struct lack {
    const struct result *result;
    const struct vmt_selection *asked;
    const char *glob;
};

static bool is_asked_and_lacking(void *context, const char *counter)
{
    const struct lack *lack = context;

    return glob_fits(lack->glob, counter) && vmt_selection_has(lack->asked, counter);
}

/* A glob or a term is tried as a name too, for the counters of another version. */
static bool is_asked(const char *unavailable, const void *context)
{
    struct lack lack = *(const struct lack *)context;
    const char *term;

    lack.glob = unavailable;
    if (vmt_selection_has(lack.asked, unavailable))
        return true;
    if (!coverage_is_glob(unavailable))
        return false;
    for (size_t i = 0; (term = vmt_selection_term(lack.asked, i)); i++) {
        if (is_asked_and_lacking(&lack, term))
            return true;
    }
    return search_names(lack.result, is_asked_and_lacking, &lack);
}

bool coverage_names(const struct result *result, const char *term)
{
    struct vmt_selection *selection = parse(term);
    bool named = false;

    for (size_t i = 0; selection && !named && i < result_counter_count(result); i++)
        named = vmt_selection_has(selection, result_counter(result, i).name);
    for (size_t i = 0; selection && !named && i < result->unavailable.count; i++) {
        const char *unavailable = result->unavailable.items[i];

        named = vmt_selection_has(selection, unavailable) ||
                (kind_of(term) == KIND_OTHER && glob_fits(unavailable, term));
    }
    vmt_selection_free(selection);
    return named;
}

/* How the counters of one term lie in what was both counted and asked for. */
struct overlap {
    const struct coverage *counted;
    const struct vmt_selection *asked;
    struct vmt_selection *term;
    bool some_inside;
    bool some_outside;
};

static bool lies_on_both_sides(void *context, const char *counter)
{
    struct overlap *overlap = context;

    if (vmt_selection_has(overlap->term, counter)) {
        bool inside =
            is_selected(overlap->counted, counter) && vmt_selection_has(overlap->asked, counter);

        overlap->some_inside |= inside;
        overlap->some_outside |= !inside;
    }
    return overlap->some_inside && overlap->some_outside;
}

static void measure_overlap(struct overlap *overlap, const char *term)
{
    overlap->term = parse(term);
    if (overlap->term && !lies_on_both_sides(overlap, term))
        search_names(overlap->counted->result, lies_on_both_sides, overlap);
    vmt_selection_free(overlap->term);
    overlap->term = NULL;
}

static void keep_term(struct result *narrowed, const char *term)
{
    if (!strings_has(&narrowed->selected, term))
        strings_append(&narrowed->selected, term);
}

/* A term that was counted only in part gives way to the input's narrower terms. A
 * counter that neither names is still known to be counted by its being present. */
void coverage_narrow(const struct coverage *counted, const struct vmt_selection *selection,
                     struct result *narrowed)
{
    const struct strings *terms = &counted->result->selected;
    bool partial = false;
    const char *term;

    strings_keep(&narrowed->unavailable, is_asked, &(struct lack){counted->result, selection, ""});
    strings_clear(&narrowed->selected);
    for (size_t i = 0; (term = vmt_selection_term(selection, i)); i++) {
        struct overlap overlap = {counted, selection, .some_inside = strings_has(terms, term)};

        if (!overlap.some_inside)
            measure_overlap(&overlap, term);
        if (!overlap.some_inside)
            result_warn(narrowed, PROBLEM_NO_MATCH, "'%s' was not counted", term);
        else if (overlap.some_outside)
            partial = true;
        else
            keep_term(narrowed, term);
    }
    for (size_t i = 0; partial && counted->selected && i < terms->count; i++) {
        struct overlap overlap = {.counted = counted, .asked = selection};

        measure_overlap(&overlap, terms->items[i]);
        if (overlap.some_inside && !overlap.some_outside)
            keep_term(narrowed, terms->items[i]);
    }
}
