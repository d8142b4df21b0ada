#include "explain/charges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <vmtally/sampled.h>

#include "base/memory.h"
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

bool line_dispatches(const struct line *line, double own_ns)
{
    return line->dispatched_ns > own_ns / 20;
}

bool charges_are_timed(const struct charges *charges)
{
    return charges->total_ns > 0;
}

double charges_share(const struct charges *charges, double ns)
{
    return charges_are_timed(charges) ? fmin(ns / charges->total_ns, 1) : NAN;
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

/* Copies the stacks of tasks with plain frames, so that a line's awaits meet its CPU time. Returns
 * the copies by the number of the original, and NULL for other stacks. */
static const struct stack **copy_task_stacks(struct stacks *stacks, const struct stacks *from)
{
    const struct stack **copies = memory_alloc(stacks_count(from), sizeof(struct stack *));

    for (size_t i = 0; i < stacks_count(from); i++) {
        const struct stack *stack = stacks_at(from, i);
        struct stack_frame plain = *stack->frame;

        if (plain.kind != FRAME_TASK)
            continue;
        plain.kind = FRAME_PYTHON;
        plain.table = 0;
        if (stacks_push(stacks, stack->caller ? copies[stack->caller->number] : NULL, &plain,
                        &copies[i]))
            copies[i] = NULL;
    }
    return copies;
}

/* A row by line or function has a stack of one frame. NULL without a place, or past the limit. */
static const struct stack *stack_of(struct stacks *stacks, const struct stack *const *of_tasks,
                                    const struct key *key)
{
    const struct stack_frame frame = {.file = key->file,
                                      .function = key->function,
                                      .first_line = key->first_line,
                                      .line = key_line(key)};
    const struct stack *stack;

    if (key->by & BY_STACK && of_tasks[key->stack->number])
        return of_tasks[key->stack->number];
    if (key->by & BY_STACK)
        return stacks_add(stacks, key->stack, &stack) ? NULL : stack;
    return !(key->by & BY_PLACE) || stacks_push(stacks, NULL, &frame, &stack) ? NULL : stack;
}

static struct wait wait_of(const struct result *result, const struct row *row)
{
    uint64_t task_ns = row_value_named(result, row, KIND_TASK_WAIT_TIME);

    return (struct wait){.detail = row->key.detail,
                         .reason = reason_of(row->key.detail, task_ns),
                         .ns = task_ns ?: row_value_named(result, row, KIND_WAIT_TIME),
                         .count = row_value_named(result, row, KIND_WAIT_COUNT),
                         .blocked_ns = row_value_named(result, row, KIND_BLOCKED_TIME),
                         .is_task = task_ns};
}

static void add_row(struct charges *charges, const struct stack *const *of_tasks,
                    const struct row *row)
{
    uint64_t ns = row_value_named(charges->result, row, KIND_CPU_TIME);
    uint64_t gc_ns = MIN(ns, row_value_named(charges->result, row, KIND_GC_TIME));
    struct charge charge = {
        .row = row, .ns = ns - gc_ns, .gc_ns = gc_ns, .wait = wait_of(charges->result, row)};

    if (strcmp(row->key.detail, VMT_SAMPLED_COUNTING) == 0) {
        charges->total_ns -= (double)ns;
        charges->gc_ns -= (double)gc_ns;
    } else if ((charge.stack = stack_of(charges->stacks, of_tasks, &row->key))) {
        charges->items[charges->count++] = charge;
    }
}

/* A function is a frame without its line, so a table of frames numbers those too. */
static void make_lines(struct charges *charges, const struct ownership *ownership)
{
    struct line **firsts = memory_alloc(charges->line_count, sizeof(struct line *));
    struct stacks functions = {0};

    for (size_t i = 0; i < charges->line_count; i++) {
        struct line *line = &charges->lines[i];
        struct stack_frame whole = *(line->frame = stacks_frame_at(charges->stacks, i));
        const struct stack_frame *function;

        whole.line = 0;
        whole.table = 0;
        line->owner = ownership->owners[i];
        line->known = charges->recognize(&whole);
        stacks_add_frame(&functions, &whole, &function); /* they are fewer than the frames */
        line->function = firsts[function->number] = firsts[function->number] ?: line;
    }
    stacks_clear(&functions);
    free(firsts);
}

static void make_path(struct charges *charges, const struct stack *stack,
                      const struct stack *charged)
{
    struct call_path *path = &charges->paths[stack->number];

    path->charged = &charges->lines[charged->frame->number];
    if (charged != stack) {
        const struct call_path *outer = &charges->paths[stack->caller->number];

        path->callee = outer->callee ?: stack->frame;
        path->known = outer->known ?: charges->lines[stack->frame->number].known;
    }
}

static void find_handler(struct charges *charges, const struct stack *stack)
{
    struct call_path *path = &charges->paths[stack->number];
    const char *function = stack->frame->function;
    bool is_module = strcmp(function, "<module>") == 0;

    if (!stack->caller) {
        path->is_of_main = is_module || strcmp(function, "_run_module_as_main") == 0;
        path->is_long_lived = strcmp(function, VMT_SAMPLED_OLD_TASK) == 0;
        return;
    }

    const struct call_path *outer = &charges->paths[stack->caller->number];
    bool is_handler = !is_module && charges->lines[stack->frame->number].owner == OWNER_USER &&
                      charges->lines[stack->caller->frame->number].owner != OWNER_USER;

    path->is_of_main = outer->is_of_main;
    path->is_long_lived = outer->is_long_lived;
    path->handler = is_handler ? stack : outer->handler;
    path->dispatcher =
        is_handler && outer->charged->owner == OWNER_USER ? outer->charged : outer->dispatcher;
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

static void link_rows(struct charges *charges, const struct strings *charge_to)
{
    struct ownership ownership = ownership_find(charges->stacks, charge_to);

    charges->line_count = stacks_frame_count(charges->stacks);
    charges->lines = memory_alloc(charges->line_count, sizeof(*charges->lines));
    charges->path_count = stacks_count(charges->stacks);
    charges->paths = memory_alloc(charges->path_count, sizeof(*charges->paths));
    charges->has_user = ownership.any_user;
    charges->is_unmatched = charge_to->count && !ownership.any_user;
    make_lines(charges, &ownership);
    for (size_t i = 0; i < charges->path_count; i++) {
        make_path(charges, stacks_at(charges->stacks, i), ownership.charged[i]);
        find_handler(charges, stacks_at(charges->stacks, i));
    }
    FOR_EACH_CHARGE (charges) {
        charge->path = &charges->paths[charge->stack->number];
        charge->leaf = &charges->lines[charge->stack->frame->number];
    }
    ownership_release(&ownership);
}

void charges_gather(struct charges *charges, const struct strings *charge_to)
{
    const struct result *result = charges->result;
    const struct stack **of_tasks = copy_task_stacks(charges->stacks, result_stacks(result));

    charges->items = memory_alloc(result_row_count(result), sizeof(*charges->items));
    charges->total_ns = (double)result_total(result, KIND_CPU_TIME);
    charges->gc_ns = (double)result_total(result, KIND_GC_TIME);
    for (size_t i = 0; i < result_row_count(result); i++)
        add_row(charges, of_tasks, result_row(result, i));
    free(of_tasks);
    /* A file may say anything. */
    charges->total_ns = fmax(charges->total_ns, 0);
    charges->gc_ns = fmax(charges->gc_ns, 0);
    link_rows(charges, charge_to);
    sum_times(charges);
}

void charges_release(struct charges *charges)
{
    free(charges->lines);
    free(charges->paths);
    free(charges->items);
}
