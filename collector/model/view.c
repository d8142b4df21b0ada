#include "model/view.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "model/coverage.h"
#include "model/kind.h"

unsigned view_keys(const struct view *view)
{
    return view->file && !(view->by & BY_PLACE) ? view->by | BY_FUNCTION : view->by;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct counter *)a)->name, ((const struct counter *)b)->name);
}

static bool is_shown(const struct view *view, const struct coverage *coverage,
                     struct counter counter)
{
    if (view->selection && !vmt_selection_has(view->selection, counter.name))
        return false;
    return counter.total ||
           (kind_is_event(kind_of(counter.name)) && !coverage_lacks(coverage, counter.name));
}

static int copy_totals(const struct view *view, const struct result *from,
                       const struct coverage *coverage, struct result *to)
{
    struct counter *shown = calloc(result_counter_count(from) + 1, sizeof(*shown));
    size_t count = 0;
    int err = 0;

    if (!shown)
        return -ENOMEM;
    for (size_t i = 0; i < result_counter_count(from); i++) {
        if (is_shown(view, coverage, result_counter(from, i)))
            shown[count++] = result_counter(from, i);
    }
    qsort(shown, count, sizeof(*shown), compare_names);
    for (size_t i = 0; !err && i < count; i++)
        err = result_add(to, shown[i].name, shown[i].total);
    free(shown);
    return err;
}

static bool file_matches(const char *glob, const char *file)
{
    for (const char *tail = file; fnmatch(glob, tail, 0) != 0; tail++) {
        tail = strchr(tail, '/');
        if (!tail)
            return false;
    }
    return true;
}

/* Copies the cells whose counters `to` has, as far as its totals leave room. */
static int copy_row(const struct result *from, const struct row *row, const struct key *key,
                    struct result *to)
{
    size_t number;
    int err = 0;

    for (uint32_t i = 0; !err && i < row->cell_count; i++) {
        const char *name = result_counter(from, row->cells[i].counter).name;

        if (result_find(to, name, &number))
            err = result_add_row(to, key, name,
                                 MIN(row->cells[i].value, result_counter(to, number).unattributed));
    }
    return err;
}

static int regroup(const struct view *view, const struct result *from, struct result *to)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_row_count(from); i++) {
        const struct row *row = result_row(from, i);
        struct key key = row->key;

        if (view->file && !((key.by & BY_PLACE) && file_matches(view->file, key.file)))
            continue;
        if (view->by)
            key.by = by_reachable(key.by) & view->by;
        err = copy_row(from, row, &key, to);
    }
    return err;
}

struct ranked {
    const struct row *row;
    unsigned __int128 weights[KIND_TIERS]; /* each decides only where those before it do not */
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;

    for (unsigned tier = 0; tier < KIND_TIERS; tier++) {
        if (a->weights[tier] != b->weights[tier])
            return COMPARE(b->weights[tier], a->weights[tier]);
    }
    return key_compare(&a->row->key, &b->row->key);
}

static struct ranked rank(const struct result *result, const struct row *row)
{
    struct ranked ranked = {.row = row};

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
        ranked.weights[kind_tier(result_counter(result, cell->counter).name)] += cell->value;
    return ranked;
}

static int move_largest_rows(size_t top, struct result *from, struct result *to)
{
    size_t count = result_row_count(from);
    struct ranked *rows = calloc(count + 1, sizeof(*rows));
    int err = 0;

    if (!rows)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        rows[i] = rank(from, result_row(from, i));
    qsort(rows, count, sizeof(*rows), compare_ranked);
    for (size_t i = 0; !err && i < count && (!top || i < top); i++)
        err = result_move_row(to, from, rows[i].row);
    free(rows);
    return err;
}

static int describe_keys(const struct view *view, const struct result *from, struct result *to)
{
    unsigned missing = view->by & ~by_reachable(from->by);
    char names[BY_NAMES_SIZE];
    int err = 0;

    to->by = view->by ? view->by & ~missing : from->by;
    if (missing)
        err = result_warn(to, "there are no rows by %s; count with 'vmtally stat --by' to get them",
                          by_names(names, missing));
    if (!err && view->file && !(from->by & BY_PLACE))
        err = result_warn(to, "--file needs rows by function or line, and there are none");
    return err;
}

static int warn_if_placeless(const struct view *view, struct result *to)
{
    if (!(view_keys(view) & BY_FINE))
        return 0;

    struct coverage *coverage = coverage_new(to);
    if (!coverage)
        return -ENOMEM;

    bool placeless = to->selected.count && !coverage_has_place(coverage);
    coverage_free(coverage);
    return placeless ? result_warn(to, "these counters have no place, so there are no rows by "
                                       "function, line or detail; try --by process or script")
                     : 0;
}

static int warn_if_short(const struct coverage *coverage, struct result *to)
{
    for (size_t i = 0; to->unavailable.count && i < result_counter_count(to); i++) {
        if (coverage_lacks(coverage, result_counter(to, i).name)) {
            to->exact = false;
            return result_warn(to, "some counters were unavailable for a part of the run or of "
                                   "the inputs, so their totals are short");
        }
    }
    return 0;
}

static int describe(const struct view *view, const struct result *from,
                    const struct coverage *coverage, struct result *to)
{
    int err = result_describe_as(to, from);

    if (!err && view->selection)
        err = coverage_narrow(coverage, view->selection, to);
    if (!err)
        err = warn_if_placeless(view, to);
    if (!err)
        err = describe_keys(view, from, to);
    return err ? err : warn_if_short(coverage, to);
}

int view_apply(const struct view *view, const struct result *result, struct result **viewed)
{
    struct coverage *coverage = coverage_new(result);
    struct result *grouped = result_new();
    struct result *sorted = result_new();
    int err =
        coverage && grouped && sorted ? copy_totals(view, result, coverage, grouped) : -ENOMEM;

    if (!err)
        err = result_add_counts(sorted, grouped);
    if (!err)
        err = regroup(view, result, grouped);
    if (!err)
        err = move_largest_rows(view->top, grouped, sorted);
    if (!err)
        err = describe(view, result, coverage, sorted);

    coverage_free(coverage);
    result_free(grouped);
    if (err)
        result_free(sorted);
    *viewed = err ? NULL : sorted;
    return err;
}
