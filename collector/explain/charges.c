#include "explain/charges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <vmtally/sampled.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"

uint64_t charge_value(const struct charges *charges, const struct charge *charge,
                      const char *counter)
{
    return row_value_named(charges->result, charge->row, counter);
}

const char *charges_counter(const struct charges *charges, const struct cell *cell)
{
    return result_counter(charges->result, cell->counter).name;
}

bool charge_is_direct(const struct charge *charge)
{
    return charge->leaf == charge->path->charged;
}

bool charges_are_timed(const struct charges *charges)
{
    return charges->total_ns > 0;
}

double charges_share(const struct charges *charges, double ns)
{
    return charges_are_timed(charges) ? fmin(ns / charges->total_ns, 1) : NAN;
}

void top_line_offer(struct top_line *top, struct top_line other)
{
    if (other.count > top->count)
        *top = other;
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
           (!result->processes || problems_have(&result->problems, PROBLEM_FEW_SAMPLES));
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
    struct line **firsts = memory_alloc(charges->line_count, sizeof(struct line *));
    struct stacks functions = {0};
    int err = 0;

    for (size_t i = 0; !err && i < charges->line_count; i++) {
        struct line *line = &charges->lines[i];
        struct stack_frame whole = *(line->frame = stacks_frame_at(charges->stacks, i));
        const struct stack_frame *function;

        whole.line = 0;
        whole.table = 0;
        line->owner = owner_among(charge_to, whole.file);
        charges->is_unmatched &= line->owner != OWNER_USER;
        line->known = charges->recognize(&whole);
        err = stacks_add_frame(&functions, &whole, &function);
        if (!err)
            line->function = firsts[function->number] = firsts[function->number] ?: line;
    }
    stacks_clear(&functions);
    free(firsts);
    return err;
}

static void make_path(struct charges *charges, const struct stack *stack)
{
    const struct call_path *outer = stack->caller ? &charges->paths[stack->caller->number] : NULL;
    struct line *line = &charges->lines[stack->frame->number];

    if (!outer || !outer->charged || line->owner >= outer->charged->owner)
        charges->paths[stack->number] = (struct call_path){.charged = line};
    else
        charges->paths[stack->number] = (struct call_path){.charged = outer->charged,
                                                           .callee = outer->callee ?: stack->frame,
                                                           .known = outer->known ?: line->known};
}

static void sum_times(struct charges *charges)
{
    FOR_EACH_CHARGE (charges) {
        charge->leaf->ns += (double)charge->ns;
        charge->path->total_ns += (double)charge->ns;
    }
    /* Callees have the higher numbers. */
    for (size_t i = charges->path_count; i--;) {
        const struct stack *stack = stacks_at(charges->stacks, i);

        charges->lines[stack->frame->number].total_ns += charges->paths[i].total_ns;
        if (stack->caller)
            charges->paths[stack->caller->number].total_ns += charges->paths[i].total_ns;
    }
}

static int link_rows(struct charges *charges, const struct strings *charge_to)
{
    int err;

    charges->line_count = stacks_frame_count(charges->stacks);
    charges->lines = memory_alloc(charges->line_count, sizeof(*charges->lines));
    charges->path_count = stacks_count(charges->stacks);
    charges->paths = memory_alloc(charges->path_count, sizeof(*charges->paths));
    charges->is_unmatched = charge_to->count > 0;
    if ((err = make_lines(charges, charge_to)))
        return err;
    for (size_t i = 0; i < charges->path_count; i++)
        make_path(charges, stacks_at(charges->stacks, i));
    FOR_EACH_CHARGE (charges) {
        charge->path = &charges->paths[charge->stack->number];
        charge->leaf = &charges->lines[charge->stack->frame->number];
    }
    sum_times(charges);
    return 0;
}

int charges_gather(struct charges *charges, const struct strings *charge_to)
{
    const struct result *result = charges->result;
    int err = 0;

    charges->items = memory_alloc(result_row_count(result), sizeof(*charges->items));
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
    free(charges->lines);
    free(charges->paths);
    free(charges->items);
}
