#include "compare/matching.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "model/key_table.h"

unsigned matching_keys(const struct view *view, const struct result *base,
                       const struct result *head)
{
    unsigned shared = by_reachable(base->by) & by_reachable(head->by);

    return shared &
           (view->by ? view->by : ~(unsigned)(BY_PROCESS | BY_THREAD | BY_STACK | BY_LINE));
}

/* Strips the longest prefix that ends at a slash. */
static const char *strip(const struct strings *prefixes, const char *path)
{
    const char *rest = path;

    for (size_t i = 0; i < prefixes->count; i++) {
        size_t length = strlen(prefixes->items[i]);

        while (length > 0 && prefixes->items[i][length - 1] == '/')
            length--;
        if (strncmp(path, prefixes->items[i], length) == 0 && path[length] == '/' &&
            path + length + 1 > rest)
            rest = path + length + 1;
    }
    return rest;
}

static struct key stripped_key(const struct strings *prefixes, const struct row *row)
{
    struct key key = row->key;

    key.file = strip(prefixes, key.file);
    key.script = strip(prefixes, key.script);
    return key;
}

static struct key key_of_frame(const struct strings *prefixes, const struct stack_frame *frame)
{
    struct key key = {.by = BY_LINE};

    key_set_frame(&key, frame);
    key.file = strip(prefixes, key.file);
    return key;
}

/* Where each function of one side starts: the least of its known first lines. */
struct index {
    struct key_table functions;
    int32_t *first_lines; /* by the function's number */
};

static void index_function(struct index *index, struct key key)
{
    uint32_t count = index->functions.identities.count, number;
    struct key function = key_of_function(&key), kept;

    if (!(key.by & BY_LINE) || !key.first_line)
        return;
    key_table_add(&index->functions, &function, UINT32_MAX, &number, &kept);
    if (number == count)
        ARRAY_APPEND(index->first_lines, count, key.first_line);
    index->first_lines[number] = MIN(index->first_lines[number], key.first_line);
}

static void index_functions(const struct result *side, const struct strings *prefixes,
                            struct index *index)
{
    for (size_t i = 0; i < result_row_count(side); i++)
        index_function(index, stripped_key(prefixes, result_row(side, i)));
    for (size_t i = 0; i < stacks_frame_count(result_stacks(side)); i++)
        index_function(index, key_of_frame(prefixes, stacks_frame_at(result_stacks(side), i)));
}

/* A line of the base, shifted as far as its function's first line has moved in the head. */
static int32_t moved_line(const struct key *key, struct index indexes[SIDES])
{
    struct key function = key_of_function(key);
    uint32_t was, is;

    if (!key->line || !key_table_find(&indexes[BASE].functions, &function, &was) ||
        !key_table_find(&indexes[HEAD].functions, &function, &is))
        return key->line;

    int64_t line =
        (int64_t)key->line + indexes[HEAD].first_lines[is] - indexes[BASE].first_lines[was];
    return line > 0 && line <= INT32_MAX ? (int32_t)line : key->line;
}

struct matching {
    const struct view *view;
    unsigned by;
    const struct strings *prefixes;
    struct result *viewed[SIDES];
    struct index indexes[SIDES];
};

/* Makes each stack of a side anew, in the table `to`, and lists them by their old numbers. */
static void match_stacks(struct matching *matching, int which, struct stacks *to,
                         const struct stack **matched)
{
    const struct stacks *from = result_stacks(matching->viewed[which]);
    const struct stack_frame **frames =
        memory_alloc(stacks_frame_count(from), sizeof(struct stack_frame *));

    for (size_t i = 0; i < stacks_frame_count(from); i++) {
        struct key key = key_of_frame(matching->prefixes, stacks_frame_at(from, i));
        struct stack_frame frame = {.file = key.file, .function = key.function};

        if (matching->by & BY_LINE)
            frame.line = which == BASE ? moved_line(&key, matching->indexes) : key.line;
        stacks_add_frame(to, &frame, &frames[i]);
    }
    for (size_t i = 0; i < stacks_count(from); i++) {
        const struct stack *stack = stacks_at(from, i);

        stacks_push(to, stack->caller ? matched[stack->caller->number] : NULL,
                    frames[stack->frame->number], &matched[i]);
    }
    free(frames);
}

static void make_side(struct matching *matching, int which, struct result *side)
{
    const struct result *viewed = matching->viewed[which];
    const struct stack **matched =
        memory_alloc(stacks_count(result_stacks(viewed)), sizeof(struct stack *));

    result_describe_as(side, viewed);
    side->by = matching->by;
    if (side->by & BY_STACK)
        match_stacks(matching, which, result_stacks(side), matched);
    for (size_t i = 0; i < result_counter_count(viewed); i++) {
        struct counter counter = result_counter(viewed, i);

        result_add(side, counter.name,
                   matching->view->file ? result_attributed(viewed, i) : counter.total);
    }
    for (size_t i = 0; i < result_row_count(viewed); i++) {
        struct key key = stripped_key(matching->prefixes, result_row(viewed, i));

        if (which == BASE && (by_reachable(key.by) & BY_LINE))
            key.line = moved_line(&key, matching->indexes);
        key.by = by_reachable(key.by) & matching->by;
        key.first_line = 0;
        key.tid = 0;
        key.stack = key.stack ? matched[key.stack->number] : NULL;
        result_add_cells(side, &key, viewed, result_row(viewed, i));
    }
    free(matched);
}

void matching_apply(const struct view *view, unsigned by, const struct strings *prefixes,
                    const struct result *const inputs[SIDES], struct result *sides[SIDES])
{
    const struct view whole = {.selection = view->selection,
                               .by = view->by ? view->by | by : 0,
                               .file = view->file,
                               .charge_to = view->charge_to,
                               .callees = CALLEES_NEVER};
    struct matching matching = {.view = view, .by = by, .prefixes = prefixes};

    for (int i = BASE; i < SIDES; i++) {
        matching.viewed[i] = view_apply(&whole, inputs[i]);
        index_functions(matching.viewed[i], prefixes, &matching.indexes[i]);
    }
    for (int i = BASE; i < SIDES; i++) {
        sides[i] = result_new();
        make_side(&matching, i, sides[i]);
    }
    for (int i = BASE; i < SIDES; i++) {
        result_free(matching.viewed[i]);
        key_table_clear(&matching.indexes[i].functions);
        free(matching.indexes[i].first_lines);
    }
}
