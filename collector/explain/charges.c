#include "explain/charges.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <vmtally/sampled.h>

#include "base/text.h"
#include "model/kind.h"

uint64_t charge_value(const struct charges *charges, const struct charge *charge,
                      const char *counter)
{
    return row_value_named(charges->result, charge->row, counter);
}

double charges_placeless(const struct charges *charges)
{
    double ns = charges->total_ns;

    FOR_EACH_CHARGE (charges)
        ns -= (double)charge->ns + (double)charge->gc_ns;
    return ns > 0 ? ns / charges->total_ns : 0;
}

bool charges_missed_all(const struct charges *charges)
{
    const struct result *result = charges->result;

    return result_is_estimate(result, KIND_CPU_TIME) && !result->samples &&
           (!result->processes || strings_contains(&result->warnings, VMT_SAMPLED_TOO_RARELY));
}

/* A row by line or function has a stack of one frame. */
static int add_stack(struct stacks *stacks, const struct key *key, const struct stack **stack)
{
    const struct stack_frame frame = {.file = key->file,
                                      .function = key->function,
                                      .first_line = key->first_line,
                                      .line = key_line(key)};

    return key->by & BY_STACK ? stacks_add(stacks, key->stack, stack)
                              : stacks_push(stacks, NULL, &frame, stack);
}

static int add_row(struct charges *charges, const struct row *row)
{
    struct charge *charge = &charges->items[charges->count];
    uint64_t ns;
    int err;

    *charge = (struct charge){.row = row};
    ns = charge_value(charges, charge, KIND_CPU_TIME);
    charge->gc_ns = MIN(ns, charge_value(charges, charge, KIND_GC_TIME));
    charge->ns = ns - charge->gc_ns;
    if (strcmp(row->key.detail, VMT_SAMPLED_COUNTING) == 0) {
        charges->total_ns -= (double)ns;
        charges->gc_ns -= (double)charge->gc_ns;
        return 0;
    }
    err = row->key.by & BY_CODE ? add_stack(charges->stacks, &row->key, &charge->stack) : 0;
    charges->count += charge->stack != NULL;
    return err;
}

static enum owner owner_among(const struct strings *charge_to, const char *file)
{
    for (size_t i = 0; i < charge_to->count; i++) {
        if (text_path_matches(charge_to->items[i], file))
            return OWNER_USER;
    }
    return charge_to->count ? MIN(owner_of(file), OWNER_PACKAGE) : owner_of(file);
}

/* A function is a frame without its line, so a table of frames numbers those too. */
static int make_lines(struct charges *charges, const struct strings *charge_to)
{
    struct line **firsts = calloc(charges->line_count + 1, sizeof(struct line *));
    struct stacks functions = {0};
    int err = firsts ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < charges->line_count; i++) {
        struct line *line = &charges->lines[i];
        struct stack_frame whole = *(line->frame = stacks_frame_at(charges->stacks, i));
        const struct stack_frame *function;

        whole.line = 0;
        whole.table = 0;
        line->owner = owner_among(charge_to, whole.file);
        charges->is_unmatched &= line->owner != OWNER_USER;
        line->errand = errand_of(&whole);
        err = stacks_add_frame(&functions, &whole, &function);
        if (!err)
            line->function = firsts[function->number] = firsts[function->number] ?: line;
    }
    stacks_clear(&functions);
    free(firsts);
    return err;
}

static void make_route(struct charges *charges, const struct stack *stack)
{
    const struct route *outer = stack->caller ? &charges->routes[stack->caller->number] : NULL;
    struct line *line = &charges->lines[stack->frame->number];

    if (!outer || !outer->charged || line->owner >= outer->charged->owner)
        charges->routes[stack->number] = (struct route){.charged = line};
    else
        charges->routes[stack->number] = (struct route){.charged = outer->charged,
                                                        .callee = outer->callee ?: stack->frame,
                                                        .errand = outer->errand ?: line->errand};
}

static int link_rows(struct charges *charges, const struct strings *charge_to)
{
    int err;

    charges->lines = calloc(stacks_frame_count(charges->stacks) + 1, sizeof(*charges->lines));
    charges->routes = calloc(stacks_count(charges->stacks) + 1, sizeof(*charges->routes));
    if (!charges->lines || !charges->routes)
        return -ENOMEM;
    charges->line_count = stacks_frame_count(charges->stacks);
    charges->route_count = stacks_count(charges->stacks);
    charges->is_unmatched = charge_to->count > 0;
    err = make_lines(charges, charge_to);
    for (size_t i = 0; !err && i < charges->route_count; i++)
        make_route(charges, stacks_at(charges->stacks, i));
    for (struct charge *one = charges->items; !err && one->stack; one++) {
        one->route = &charges->routes[one->stack->number];
        one->leaf = &charges->lines[one->stack->frame->number];
    }
    return err;
}

int charges_gather(struct charges *charges, const struct strings *charge_to)
{
    const struct result *result = charges->result;
    int err = 0;

    charges->items = calloc(result_row_count(result) + 1, sizeof(*charges->items));
    charges->clues = calloc(result_counter_count(result) + 1, sizeof(struct clue *));
    if (!charges->items || !charges->clues)
        return -ENOMEM;
    for (size_t i = 0; i < result_counter_count(result); i++)
        charges->clues[i] = clue_of(result_counter(result, i).name);
    charges->total_ns = (double)result_total(result, KIND_CPU_TIME);
    charges->gc_ns = (double)result_total(result, KIND_GC_TIME);
    for (size_t i = 0; !err && i < result_row_count(result); i++)
        err = add_row(charges, result_row(result, i));
    /* A file may say anything. */
    charges->total_ns = fmax(charges->total_ns, 0);
    charges->gc_ns = fmax(charges->gc_ns, 0);
    return err ? err : link_rows(charges, charge_to);
}

void charges_release(struct charges *charges)
{
    free(charges->clues);
    free(charges->lines);
    free(charges->routes);
    free(charges->items);
}
