#include "present/tables/flame.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"

/* Fills in the node of each stack. */
static int add_nodes(struct flame *flame, const struct stacks *stacks, const struct stack **nodes)
{
    int err = 0;

    for (size_t i = 0; !err && i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        struct stack_frame function = *stack->frame;

        function.line = 0;
        function.table = 0;
        err = stacks_push(&flame->nodes, stack->caller ? nodes[stack->caller->number] : NULL,
                          &function, &nodes[i]);
    }
    return err;
}

static void add_row(struct flame_side *side, const struct row *row, uint32_t node,
                    const uint8_t *measure_of)
{
    for (uint32_t i = 0; i < row->cell_count; i++) {
        struct flame_amount amount = {node, measure_of[row->cells[i].counter], row->cells[i].value};

        if (amount.measure != MEASURES_LIMIT)
            ARRAY_APPEND(side->amounts, side->amount_count, amount);
    }
}

static int add_side(struct flame *flame, const struct result *result)
{
    struct flame_side *side = &flame->sides[flame->side_count++];
    const struct stacks *stacks = result_stacks(result);
    const struct stack **nodes = memory_alloc(stacks_count(stacks), sizeof(struct stack *));
    uint8_t *measure_of = measures_index(&flame->measures, result);
    int err = add_nodes(flame, stacks, nodes);

    for (size_t i = 0; !err && i < result_counter_count(result); i++) {
        if (measure_of[i] != MEASURES_LIMIT)
            side->totals[measure_of[i]] += (double)result_counter(result, i).total;
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        if (row->key.by & BY_STACK)
            add_row(side, row, flame_number(nodes[row->key.stack->number]), measure_of);
    }
    free(measure_of);
    free(nodes);
    return err;
}

int flame_make(struct flame *flame, const struct result *base, const struct result *head)
{
    measures_choose(&flame->measures, base, head);

    int err = add_side(flame, base);
    if (!err && head)
        err = add_side(flame, head);
    flame->ownership = ownership_find(&flame->nodes, &(struct strings){0});
    return err;
}

void flame_release(struct flame *flame)
{
    stacks_clear(&flame->nodes);
    ownership_release(&flame->ownership);
    for (size_t i = 0; i < flame->side_count; i++)
        free(flame->sides[i].amounts);
}
