#include "present/tables/flame.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"

void flame_free(struct flame *flame)
{
    if (!flame)
        return;
    interner_clear(&flame->texts);
    interner_clear(&flame->functions);
    interner_clear(&flame->nodes);
    for (size_t i = 0; i < flame->side_count; i++)
        free(flame->sides[i].amounts);
    free(flame);
}

struct flame_function flame_function_at(const struct flame *flame, size_t index)
{
    struct flame_function function;

    memcpy(&function, flame->functions.entries[index].bytes, sizeof(function));
    return function;
}

struct flame_node flame_node_at(const struct flame *flame, size_t index)
{
    struct flame_node node;

    memcpy(&node, flame->nodes.entries[index].bytes, sizeof(node));
    return node;
}

static uint32_t add_function(struct flame *flame, const struct stack_frame *frame)
{
    struct flame_function function = {.first_line = frame->first_line};

    function.name = interner_add(&flame->texts, frame->function, strlen(frame->function));
    function.file = interner_add(&flame->texts, frame->file, strlen(frame->file));
    return interner_add(&flame->functions, &function, sizeof(function));
}

/* Fills in the number of each stack's node. */
static int add_nodes(struct flame *flame, const struct stacks *stacks, uint32_t *nodes)
{
    int err = 0;

    for (size_t i = 0; !err && i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        struct flame_node node = {.caller = stack->caller ? nodes[stack->caller->number] : 0};

        node.function = add_function(flame, stack->frame);
        nodes[i] = interner_add(&flame->nodes, &node, sizeof(node)) + 1;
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

static int add_side(struct flame *flame, const struct result *result, long double divisor)
{
    struct flame_side *side = &flame->sides[flame->side_count++];
    const struct stacks *stacks = result_stacks(result);
    uint32_t *nodes = memory_alloc(stacks_count(stacks), sizeof(*nodes));
    uint8_t *measure_of = measures_index(&flame->measures, result);
    int err = add_nodes(flame, stacks, nodes);

    side->divisor = (double)divisor;
    for (size_t i = 0; !err && i < result_counter_count(result); i++) {
        if (measure_of[i] != MEASURES_LIMIT)
            side->totals[measure_of[i]] += (double)result_counter(result, i).total;
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        if (row->key.by & BY_STACK)
            add_row(side, row, nodes[row->key.stack->number], measure_of);
    }
    free(measure_of);
    free(nodes);
    return err;
}

static int keep_if_useful(struct flame **flame, int err)
{
    if (err || !((*flame)->sides[0].amount_count || (*flame)->sides[1].amount_count)) {
        flame_free(*flame);
        *flame = NULL;
    }
    return err;
}

int flame_of_result(const struct result *result, struct flame **flame)
{
    *flame = memory_alloc(1, sizeof(**flame));
    measures_choose(&(*flame)->measures, result, NULL);
    return keep_if_useful(flame, add_side(*flame, result, 1));
}

int flame_of_comparison(const struct comparison *comparison, struct flame **flame)
{
    const struct comparison_options *options = comparison->options;

    *flame = memory_alloc(1, sizeof(**flame));
    (*flame)->per = options->per;
    measures_choose(&(*flame)->measures, comparison->stacks[0], comparison->stacks[1]);

    int err = add_side(*flame, comparison->stacks[0], options->per ? options->base_divisor : 1);
    if (!err)
        err = add_side(*flame, comparison->stacks[1], options->per ? options->head_divisor : 1);
    return keep_if_useful(flame, err);
}
