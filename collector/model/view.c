#include "model/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/callees.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "model/owner.h"
#include "model/top_rows.h"

static bool drops_lines(const struct view *view)
{
    return view->keeps_callers && (view->by & BY_PLACE) == BY_FUNCTION;
}

unsigned view_keys(const struct view *view)
{
    unsigned by =
        view->charge_to.count || view->native || drops_lines(view) ? view->by | BY_STACK : view->by;

    return view->file && !(by & BY_CODE) ? by | BY_FUNCTION : by;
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

static void copy_totals(const struct view *view, const struct result *from,
                        const struct coverage *coverage, struct result *to)
{
    struct counter *shown = memory_alloc(result_counter_count(from), sizeof(*shown));
    size_t count = 0;

    for (size_t i = 0; i < result_counter_count(from); i++) {
        if (is_shown(view, coverage, result_counter(from, i)))
            shown[count++] = result_counter(from, i);
    }
    qsort(shown, count, sizeof(*shown), compare_names);
    for (size_t i = 0; i < count; i++)
        result_add(to, shown[i].name, shown[i].total);
    free(shown);
}

/* Copies the cells whose counters `to` has, as far as its totals leave room. */
static void copy_row(const struct result *from, const struct row *row, const struct key *key,
                     struct result *to)
{
    size_t number;

    for (uint32_t i = 0; i < row->cell_count; i++) {
        const char *name = result_counter(from, row->cells[i].counter).name;

        if (result_find(to, name, &number))
            result_add_row(to, key, name,
                           MIN(row->cells[i].value, result_counter(to, number).unattributed));
    }
}

/* What the steps of a view share. */
struct source {
    const struct result *result;
    struct coverage *coverage;
    struct ownership ownership; /* zeros without --charge-to */
    struct stacks functions;
    const struct stack **lineless; /* for each stack, one of `functions`; NULL if lines stay */
};

/* A stack that has no frame of the user's stays whole. */
static void charge_key(const struct ownership *ownership, struct key *key)
{
    const struct stack *charged = ownership->charged[key->stack->number];

    if (ownership->owners[charged->frame->number] == OWNER_USER) {
        key->stack = charged;
        key_set_frame(key, charged->frame);
    }
}

static void find_lineless(struct source *source)
{
    const struct stacks *stacks = result_stacks(source->result);
    const struct stack **lineless = memory_alloc(stacks_count(stacks), sizeof(struct stack *));

    for (size_t i = 0; i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        const struct stack_frame function = {stack->frame->file, stack->frame->function,
                                             .first_line = stack->frame->first_line,
                                             .kind = stack->frame->kind};

        stacks_push(&source->functions, stack->caller ? lineless[stack->caller->number] : NULL,
                    &function, &lineless[i]);
    }
    source->lineless = lineless;
}

/* Moves the key to the stack that the view has for it. Returns whether --file keeps it. */
static bool place_key(const struct view *view, const struct source *source, struct key *key)
{
    if (key->stack && source->ownership.any_user)
        charge_key(&source->ownership, key);
    if (key->stack && view->native && !(view->by & BY_LINE))
        key_set_frame(key, key->stack->frame);
    if (key->stack && source->lineless)
        key->stack = source->lineless[key->stack->number];
    return !view->file || (key->by & BY_CODE && text_path_matches(view->file, key->file));
}

static bool is_omitted(const struct view *view, const struct row *row)
{
    return view->omits_counting && strcmp(row->key.detail, VMT_SAMPLED_COUNTING) == 0;
}

static void subtract_omitted(const struct view *view, const struct result *from, struct result *to)
{
    struct result *sums = result_new();

    for (size_t i = 0; i < result_row_count(from); i++) {
        const struct row *row = result_row(from, i);

        for (uint32_t j = 0; j < row->cell_count && is_omitted(view, row); j++)
            result_add(sums, result_counter(from, row->cells[j].counter).name, row->cells[j].value);
    }
    result_subtract(to, sums);
    result_free(sums);
}

static struct result *regroup(const struct view *view, const struct source *source)
{
    const struct result *from = source->result;
    struct result *to = result_new();

    copy_totals(view, from, source->coverage, to);
    subtract_omitted(view, from, to);
    for (size_t i = 0; i < result_row_count(from); i++) {
        const struct row *row = result_row(from, i);
        struct key key = row->key;

        if (is_omitted(view, row) || !place_key(view, source, &key))
            continue;
        if (view->by)
            key.by = by_reachable(key.by) & view->by;
        copy_row(from, row, &key, to);
    }
    return to;
}

static void describe_keys(const struct view *view, const struct source *source, struct result *to)
{
    const struct result *from = source->result;
    unsigned missing = view->by & ~by_reachable(from->by);
    char names[BY_NAMES_SIZE];

    to->by = view->by ? view->by & ~missing : from->by;
    if (missing)
        result_warn(to, PROBLEM_NO_MATCH,
                    "there are no rows by %s; count with 'vmtally stat --by' to get them",
                    by_names(names, missing));
    if (view->file && !(from->by & BY_CODE))
        result_warn(to, PROBLEM_NO_MATCH,
                    "--file needs rows by function or line, and there are none");
    if (view->charge_to.count && !(from->by & BY_STACK))
        result_warn(to, PROBLEM_NO_MATCH, "--charge-to needs rows by stack, and there are none");
    else if (view->charge_to.count && !source->ownership.any_user &&
             stacks_count(result_stacks(from)))
        result_warn(to, PROBLEM_NO_MATCH, "no frame matches --charge-to, so no count has moved");
}

static void warn_if_placeless(const struct view *view, struct result *to)
{
    if (!(view_keys(view) & BY_FINE))
        return;

    struct coverage *coverage = coverage_new(to);
    bool placeless = to->selected.count && !coverage_has_place(coverage);
    coverage_free(coverage);
    if (placeless)
        result_warn(to, PROBLEM_NO_MATCH,
                    "these counters have no place, so there are no rows by "
                    "function, line or detail; try --by process or script");
}

static void warn_if_short(const struct coverage *coverage, struct result *to)
{
    for (size_t i = 0; to->unavailable.count && i < result_counter_count(to); i++) {
        if (coverage_lacks(coverage, result_counter(to, i).name)) {
            to->exact = false;
            result_warn(to, PROBLEM_INPUT_INCOMPLETE,
                        "some counters were unavailable for a part of the run or of "
                        "the inputs, so their totals are short");
            return;
        }
    }
}

static bool is_selected(const char *counter, const void *selection)
{
    return vmt_selection_has(selection, counter);
}

static void describe(const struct view *view, const struct source *source, struct result *to)
{
    result_describe_as(to, source->result);
    if (view->selection) {
        strings_keep(&to->estimated, is_selected, view->selection);
        coverage_narrow(source->coverage, view->selection, to);
    }
    warn_if_placeless(view, to);
    describe_keys(view, source, to);
    warn_if_short(source->coverage, to);
}

/* The keys of `with_callees`, or 0 if there is to be none. */
static unsigned callee_keys(const struct view *view, unsigned had, unsigned by)
{
    if (!(had & BY_STACK) || !(by & BY_CODE) || view->callees == CALLEES_NEVER ||
        (view->callees == CALLEES_IF_REGROUPED && by & BY_STACK))
        return 0;
    return (by & ~BY_STACK) | (by & BY_PLACE ? 0 : BY_FUNCTION);
}

/* A function's callees count wherever their files are, so the rows are not filtered first. */
static void add_callees(const struct view *view, const struct source *source, struct result *to)
{
    unsigned by = callee_keys(view, source->result->by, to->by);

    if (!by)
        return;

    const struct view whole = {
        .selection = view->selection, .by = by | BY_STACK, .omits_counting = view->omits_counting};
    bool is_whole = (to->by & BY_CODE) == BY_STACK && !view->file && !view->top;
    struct result *stacks = is_whole ? NULL : regroup(&whole, source);
    struct result *sums = result_new();

    result_add_totals(sums, to);
    if (callees_sum(is_whole ? to : stacks, by & BY_PLACE, view->file, sums)) {
        to->with_callees = top_rows_keep(sums, 0);
        to->with_callees->by = by;
        to->with_callees->rows_overlap = true;
    } else {
        result_free(sums);
        result_warn(to, PROBLEM_OUTPUT_LIMIT,
                    "totals with callees would take over 1,048,576 rows, and are left out; "
                    "try fewer keys with --by");
    }
    result_free(stacks);
}

struct timeline_view {
    const struct view *view;
    const struct source *source;
    struct result *to;
};

/* A span whose row the view has dropped stays, without its stack. */
static bool view_span(void *context, struct timeline_span *span)
{
    const struct timeline_view *of = context;
    struct key key = {.by = BY_STACK, .stack = span->stack};

    if (span->stack) {
        key_set_frame(&key, span->stack->frame);
        span->stack = place_key(of->view, of->source, &key)
                          ? stacks_find(result_stacks(of->to), key.stack)
                          : NULL;
    }
    return result_total(of->to, state_counter(span->state)) > 0;
}

static void add_timeline(const struct view *view, const struct source *source, struct result *to)
{
    struct timeline_view context = {view, source, to};

    if (!view->keeps_timeline || !source->result->timeline ||
        (view->selection && !is_selected(KIND_CPU_TIME, view->selection) &&
         !is_selected(KIND_WAIT_TIME, view->selection)))
        return;
    result_add_timeline(to, source->result,
                        &(struct timeline_filter){.span = view_span, .context = &context});
    timeline_settle(to->timeline);
}

struct result *view_apply(const struct view *view, const struct result *result)
{
    struct source source = {.result = result, .coverage = coverage_new(result)};
    struct view of_stacks = *view;

    if (drops_lines(view) && result->by & BY_STACK) {
        of_stacks.by = (view->by & ~BY_FUNCTION) | BY_STACK;
        view = &of_stacks;
        find_lineless(&source);
    }
    if (view->charge_to.count)
        source.ownership = ownership_find(result_stacks(result), &view->charge_to);

    struct result *viewed = top_rows_keep(regroup(view, &source), view->top);
    describe(view, &source, viewed);
    add_callees(view, &source, viewed);
    add_timeline(view, &source, viewed);

    coverage_free(source.coverage);
    ownership_release(&source.ownership);
    free(source.lineless);
    stacks_clear(&source.functions);
    return viewed;
}
