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

/* One of the result's stacks, as the rules see it. */
struct plain_stack {
    const struct stack *python;       /* NULL if it has no such frame, or is past the limit */
    const struct stack_frame *native; /* beneath those; of the result's table */
    const struct stack_frame *kernel;
};

/* Native frames are taken out, so that a line is the same with them and without. The frames of
 * tasks become plain ones, so that a line's awaits meet its CPU time. */
static struct plain_stack *copy_stacks(struct stacks *stacks, const struct stacks *from)
{
    struct plain_stack *copies = memory_alloc(stacks_count(from), sizeof(*copies));

    for (size_t i = 0; i < stacks_count(from); i++) {
        const struct stack *stack = stacks_at(from, i);
        struct stack_frame plain = *stack->frame;
        struct plain_stack outer = stack->caller ? copies[stack->caller->number] : copies[i];

        if (plain.kind == FRAME_NATIVE) {
            copies[i] = outer;
            if (strcmp(plain.file, VMT_SAMPLED_KERNEL) == 0)
                copies[i].kernel = stack->frame;
            else if (!outer.native || !owner_is_common(plain.file) ||
                     owner_is_common(outer.native->file))
                copies[i].native = stack->frame;
            continue;
        }
        plain.table = plain.kind == FRAME_PYTHON ? plain.table : 0;
        plain.kind = FRAME_PYTHON;
        if (stacks_push(stacks, outer.python, &plain, &copies[i].python))
            copies[i].python = NULL;
    }
    return copies;
}

/* A row by line or function has a stack of one frame, as has one of only native frames. */
static bool find_stack(struct stacks *stacks, const struct plain_stack *copies,
                       struct charge *charge)
{
    const struct key *key = &charge->row->key;
    const struct stack_frame frame = {.file = key->file,
                                      .function = key->function,
                                      .first_line = key->first_line,
                                      .line = key_line(key)};
    const struct stack_frame *only;

    if (!(key->by & BY_STACK))
        return key->by & BY_PLACE && !stacks_push(stacks, NULL, &frame, &charge->stack);
    charge->stack = copies[key->stack->number].python;
    charge->native = copies[key->stack->number].native;
    charge->kernel = copies[key->stack->number].kernel;
    only = charge->native ?: charge->kernel;
    return charge->stack || (only && !stacks_push(stacks, NULL, only, &charge->stack));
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

static void add_row(struct charges *charges, const struct plain_stack *copies,
                    const struct row *row)
{
    uint64_t ns = row_value_named(charges->result, row, KIND_CPU_TIME);
    uint64_t gc_ns = MIN(ns, row_value_named(charges->result, row, KIND_GC_TIME));
    struct charge charge = {
        .row = row, .ns = ns - gc_ns, .gc_ns = gc_ns, .wait = wait_of(charges->result, row)};

    if (strcmp(row->key.detail, VMT_SAMPLED_COUNTING) == 0) {
        charges->total_ns -= (double)ns;
        charges->gc_ns -= (double)gc_ns;
    } else if (find_stack(charges->stacks, copies, &charge)) {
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

static void find_libraries(struct charges *charges)
{
    struct line **firsts = memory_alloc(charges->line_count, sizeof(struct line *));
    struct interner names = {0};

    FOR_EACH_LINE (charges) {
        char *name = line->owner == OWNER_USER ? NULL : owner_library_name(line->frame);

        if (name) {
            uint32_t number = interner_add(&names, name, strlen(name));

            line->library = firsts[number] = firsts[number] ?: line;
        }
        free(name);
    }
    interner_clear(&names);
    free(firsts);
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
    find_libraries(charges);
    FOR_EACH_CHARGE (charges) {
        charge->path = &charges->paths[charge->stack->number];
        charge->leaf = &charges->lines[charge->stack->frame->number];
    }
    ownership_release(&ownership);
}

void charges_gather(struct charges *charges, const struct strings *charge_to)
{
    const struct result *result = charges->result;
    struct plain_stack *copies = copy_stacks(charges->stacks, result_stacks(result));

    charges->items = memory_alloc(result_row_count(result), sizeof(*charges->items));
    charges->total_ns = (double)result_total(result, KIND_CPU_TIME);
    charges->gc_ns = (double)result_total(result, KIND_GC_TIME);
    for (size_t i = 0; i < result_row_count(result); i++)
        add_row(charges, copies, result_row(result, i));
    free(copies);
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
