#include "explain/condense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "explain/blame.h"
#include "explain/call_advice.h"
#include "explain/rules.h"
#include "explain/uses.h"
#include "model/kind.h"

#define WHOLE_ROWS 200
#define KEPT_FRAMES 4

static const struct stack_frame gap = {.file = "", .function = "[more frames]"};

struct condenser {
    struct charges charges;
    struct result *to;
    bool *is_sampled; /* by line: its function is in a stack that has a sample */
};

static bool has_sample(const struct charges *charges, const struct charge *charge)
{
    FOR_EACH_CELL (charge->row) {
        const char *counter = charges_counter(charges, cell);
        enum kind kind = kind_of(counter);

        if (kind == KIND_TIME || kind == KIND_WAIT || kind == KIND_TASK || kind == KIND_LOOP)
            return true;
    }
    return false;
}

/* The largest part of any counter's total that the row has. */
static double weigh(const struct charges *charges, const struct charge *charge)
{
    double part = 0;

    FOR_EACH_CELL (charge->row)
        part =
            fmax(part, (double)cell->value /
                           fmax((double)result_counter(charges->result, cell->counter).total, 1));
    return part;
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* A row must weigh more than this to stay whole. */
static double find_least_weight(const struct charges *charges)
{
    double *weights = memory_alloc(charges->count + WHOLE_ROWS + 1, sizeof(*weights)), least;
    size_t count = 0;

    FOR_EACH_CHARGE (charges) {
        if (!has_sample(charges, charge))
            weights[count++] = weigh(charges, charge);
    }
    qsort(weights, count, sizeof(*weights), compare_weights);
    least = weights[WHOLE_ROWS];
    free(weights);
    return least;
}

static bool *sampled_mark(const struct condenser *condenser, const struct stack_frame *frame)
{
    return &condenser->is_sampled[condenser->charges.lines[frame->number].function->frame->number];
}

static void mark_sampled(struct condenser *condenser)
{
    FOR_EACH_CHARGE (&condenser->charges) {
        for (const struct stack *stack = has_sample(&condenser->charges, charge) ? charge->stack
                                                                                 : NULL;
             stack; stack = stack->caller)
            *sampled_mark(condenser, stack->frame) = true;
    }
}

static bool is_of_interest(const struct condenser *condenser, const struct line *line)
{
    return line->owner == OWNER_USER || *sampled_mark(condenser, line->frame);
}

/* Of a library's calls and its memory, findings tell only whose they are; but for queries. */
static bool needs_leaf(const struct charges *charges, const struct charge *charge)
{
    FOR_EACH_CELL (charge->row) {
        const char *counter = charges_counter(charges, cell);

        if (strcmp(counter, USE_CALLS) != 0 && !text_starts_with(counter, "memory."))
            return true;
    }
    return charge_is_direct(charge) || call_advice_is_query(charge->row->key.detail);
}

/* A leak need not take any CPU time, and its detail says when it grew. */
static bool is_live_memory(const struct condenser *condenser, const struct charge *charge)
{
    return charge_value(&condenser->charges, charge, "memory.live_bytes");
}

/* Picks the parts of the charge's stack whose last frames are to stay, innermost first. */
static size_t pick(const struct condenser *condenser, const struct charge *charge,
                   const struct stack *kept[KEPT_FRAMES])
{
    const struct call_path *paths = condenser->charges.paths, *path = charge->path;
    bool is_beneath = true;
    bool has_charged =
        is_of_interest(condenser, path->charged) || is_live_memory(condenser, charge);
    bool has_leaf = has_charged && !path->is_importing && is_of_interest(condenser, charge->leaf) &&
                    needs_leaf(&condenser->charges, charge);
    bool needs_importer = path->is_importing || path->is_startup;
    size_t count = 0;

    for (const struct stack *stack = charge->stack; stack; stack = stack->caller) {
        const struct call_path *here = &paths[stack->number];
        const struct call_path *outer = stack->caller ? &paths[stack->caller->number] : NULL;
        bool is_site = is_beneath && !here->callee;
        bool is_importer = needs_importer && (path->is_startup ? !outer || !outer->is_startup
                                                               : !outer || !outer->is_importing);

        if (is_importer || (has_charged && is_site) ||
            (has_leaf && is_beneath && (stack == charge->stack || stack == path->call)))
            kept[count++] = stack;
        needs_importer &= !is_importer;
        is_beneath &= !is_site;
    }
    return count;
}

static void add_shortened(const struct condenser *condenser, const struct charge *charge)
{
    struct stacks *stacks = result_stacks(condenser->to);
    const struct stack *kept[KEPT_FRAMES], *last = NULL;
    struct key key = charge->row->key;
    size_t count = pick(condenser, charge, kept);

    key.stack = NULL;
    for (; count--; last = kept[count]) {
        if (kept[count]->caller != last)
            stacks_push(stacks, key.stack, &gap, &key.stack);
        stacks_push(stacks, key.stack, kept[count]->frame, &key.stack);
    }
    if (last != charge->stack) {
        stacks_push(stacks, key.stack, &gap, &key.stack);
        key.detail = is_live_memory(condenser, charge) ? key.detail : "";
    }
    result_add_cells(condenser->to, &key, condenser->charges.result, charge->row);
}

static void add_rows(const struct condenser *condenser)
{
    const struct charges *charges = &condenser->charges;
    const struct charge *charge = charges->items;
    double least_weight = find_least_weight(charges);

    /* The charges are in the order of their rows. */
    for (size_t i = 0; i < result_row_count(charges->result); i++) {
        const struct row *row = result_row(charges->result, i);
        bool is_charged = charge < charges->items + charges->count && charge->row == row;

        if (is_charged && !has_sample(charges, charge) && weigh(charges, charge) <= least_weight)
            add_shortened(condenser, charge);
        else
            result_add_cells(condenser->to, &row->key, charges->result, row);
        charge += is_charged;
    }
}

struct result *condense(const struct result *result, const struct strings *charge_to)
{
    struct stacks stacks = {0};
    struct condenser condenser = {
        .charges = {.result = result, .stacks = &stacks, .recognize = rules_known_function},
        .to = result_new()};

    result_describe_as(condenser.to, result);
    for (size_t i = 0; i < result_counter_count(result); i++)
        result_add(condenser.to, result_counter(result, i).name, result_counter(result, i).total);
    charges_gather(&condenser.charges, charge_to);
    blame_assign(&condenser.charges);
    condenser.is_sampled = memory_alloc(condenser.charges.line_count, sizeof(bool));
    mark_sampled(&condenser);
    add_rows(&condenser);
    result_add_timeline(condenser.to, result, NULL);
    free(condenser.is_sampled);
    charges_release(&condenser.charges);
    stacks_clear(&stacks);
    return condenser.to;
}
