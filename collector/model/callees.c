#include "model/callees.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

struct place {
    const struct stack_frame *frame; /* one of those at the place; NULL if it is left out */
    uint32_t open;                   /* how many frames of the stack in hand are at it */
    uint64_t sum;
};

/* What is worked out for each stack. */
struct node {
    uint32_t place;
    /* The innermost of itself and its callers that is the first at its place. Following these
     * meets each place of a stack once, and passes over a recursion in one step. */
    const struct stack *first;
    const struct stack *callee;  /* one of them */
    const struct stack *sibling; /* the next with the same caller */
};

/* A cell of a row with a stack. Those of one group differ only in their stacks. */
struct item {
    const struct row *row;
    uint32_t group;
    uint32_t counter;
    uint64_t value;
};

struct work {
    const struct result *from;
    unsigned by; /* of the places */
    const char *file;
    struct place *places;
    uint32_t *touched; /* the places whose sums are above 0 */
    struct node *nodes;
    struct item *items;
    size_t item_count;
    bool *has_stacks; /* by counter number */
};

static bool is_kept(const struct work *work, const char *file)
{
    return !work->file || text_path_matches(work->file, file);
}

static void find_places(struct work *work, const struct stacks *stacks)
{
    uint32_t *numbers = memory_alloc(stacks_frame_count(stacks), sizeof(*numbers));
    struct stacks distinct = {0};

    for (size_t i = 0; i < stacks_frame_count(stacks); i++) {
        const struct stack_frame *frame = stacks_frame_at(stacks, i);
        const struct stack_frame place = {.file = frame->file,
                                          .function = frame->function,
                                          .first_line =
                                              work->by & BY_FUNCTION ? frame->first_line : 0,
                                          .line = work->by & BY_LINE ? frame->line : 0};
        const struct stack_frame *kept;

        stacks_add_frame(&distinct, &place, &kept);
        numbers[i] = kept->number;

        /* As for any row by line, the least first line wins. */
        const struct stack_frame **known = &work->places[kept->number].frame;
        if (*known ? frame->first_line < (*known)->first_line : is_kept(work, frame->file))
            *known = frame;
    }
    for (size_t i = 0; i < stacks_count(stacks); i++)
        work->nodes[i].place = numbers[stacks_at(stacks, i)->frame->number];
    stacks_clear(&distinct);
    free(numbers);
}

static const struct stack *first_of(const struct work *work, const struct stack *stack)
{
    return stack ? work->nodes[stack->number].first : NULL;
}

/* Goes through the tree under an outermost frame, depth first. */
static void find_firsts(struct work *work, const struct stack *at)
{
    while (at) {
        struct node *node = &work->nodes[at->number];
        struct place *place = &work->places[node->place];

        node->first = place->open++ || !place->frame ? first_of(work, at->caller) : at;

        const struct stack *next = node->callee;
        for (; !next && at; at = at->caller) {
            work->places[work->nodes[at->number].place].open--;
            next = work->nodes[at->number].sibling;
        }
        at = next;
    }
}

static void link_nodes(struct work *work, const struct stacks *stacks)
{
    /* Callees come after their callers, so each tree is whole when its root is reached. */
    for (size_t i = stacks_count(stacks); i-- > 0;) {
        const struct stack *stack = stacks_at(stacks, i);

        if (stack->caller) {
            work->nodes[i].sibling = work->nodes[stack->caller->number].callee;
            work->nodes[stack->caller->number].callee = stack;
        } else {
            find_firsts(work, stack);
        }
    }
}

static void add_items(struct work *work, const struct row *row, uint32_t group)
{
    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        ARRAY_APPEND(work->items, work->item_count,
                     (struct item){row, group, cell->counter, cell->value});
        work->has_stacks[cell->counter] = true;
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;

    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->counter, b->counter);
}

static void list_items(struct work *work)
{
    struct result *groups = result_new();

    for (size_t i = 0; i < result_row_count(work->from); i++) {
        const struct row *row = result_row(work->from, i);
        struct key rest = row->key;

        if (!(row->key.by & BY_STACK))
            continue;
        rest.by &= ~BY_CODE;
        result_add_row(groups, &rest, "rows", 1);
        add_items(work, row,
                  rest.by ? result_find_row(groups, &rest) - result_row(groups, 0) + 1 : 0);
    }
    result_free(groups);
    if (work->item_count)
        qsort(work->items, work->item_count, sizeof(*work->items), compare_groups);
}

/* No sum can overflow, since none is above that of the counter's rows. */
static int sum_group(struct work *work, const struct item *item, const struct item *end,
                     struct result *to)
{
    const char *counter = result_counter(work->from, item->counter).name;
    struct key key = item->row->key;
    size_t count = 0;
    int err = 0;

    for (; item < end; item++) {
        for (const struct stack *at = first_of(work, item->row->key.stack); at && item->value;
             at = first_of(work, at->caller)) {
            struct place *place = &work->places[work->nodes[at->number].place];

            if (!place->sum)
                work->touched[count++] = place - work->places;
            place->sum += item->value;
        }
    }
    key.by = (key.by & ~BY_CODE) | work->by;
    for (size_t i = 0; !err && i < count; i++) {
        struct place *place = &work->places[work->touched[i]];

        key_set_frame(&key, place->frame);
        err = result_add_row(to, &key, counter, place->sum);
        place->sum = 0;
    }
    return err;
}

static int sum_groups(struct work *work, struct result *to)
{
    int err = 0;

    for (size_t start = 0, end = 0; !err && start < work->item_count; start = end) {
        while (end < work->item_count && !compare_groups(&work->items[start], &work->items[end]))
            end++;
        err = sum_group(work, &work->items[start], &work->items[end], to);
        if (result_row_count(to) > CALLEES_ROWS_LIMIT)
            err = -E2BIG;
    }
    return err;
}

/* Where only some inputs had stacks, the others' rows are as stacks of one frame. */
static int add_stackless(const struct work *work, const struct row *row, struct result *to)
{
    struct key key = row->key;
    int err = 0;

    key.by = (key.by & ~BY_CODE) | (by_reachable(key.by) & work->by);
    if (row->key.by & BY_STACK || !(key.by & BY_PLACE) || !is_kept(work, key.file))
        return 0;
    for (const struct cell *cell = row->cells; !err && cell < row->cells + row->cell_count;
         cell++) {
        if (work->has_stacks[cell->counter])
            err = result_add_row(to, &key, result_counter(work->from, cell->counter).name,
                                 cell->value);
    }
    return err;
}

bool callees_sum(const struct result *from, unsigned place, const char *file, struct result *to)
{
    const struct stacks *stacks = result_stacks(from);
    struct work work = {
        .from = from,
        .by = place,
        .file = file,
        .places = memory_alloc(stacks_frame_count(stacks), sizeof(*work.places)),
        .touched = memory_alloc(stacks_frame_count(stacks), sizeof(*work.touched)),
        .nodes = memory_alloc(stacks_count(stacks), sizeof(*work.nodes)),
        .has_stacks = memory_alloc(result_counter_count(from), sizeof(*work.has_stacks)),
    };

    to->rows_overlap = true;
    find_places(&work, stacks);
    link_nodes(&work, stacks);
    list_items(&work);

    int err = sum_groups(&work, to);
    for (size_t i = 0; !err && i < result_row_count(from); i++)
        err = add_stackless(&work, result_row(from, i), to);
    free(work.places);
    free(work.touched);
    free(work.nodes);
    free(work.items);
    free(work.has_stacks);
    return !err;
}
