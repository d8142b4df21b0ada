/* A result's life, totals and rows. description.c builds on this. */
#include "model/result.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/key_table.h"

struct store {
    struct interner counters;
    struct sums {
        uint64_t total;
        uint64_t attributed;
    } *sums;               /* by counter number */
    struct key_table keys; /* their numbers are the rows' indexes */
    struct row *rows;
};

static void clear_rows(struct store *store)
{
    for (size_t i = 0; i < store->keys.identities.count; i++)
        free(store->rows[i].cells);
    key_table_clear(&store->keys);
}

struct result *result_new(void)
{
    struct whole {
        struct result result;
        struct store store;
    } *whole = memory_alloc(1, sizeof(*whole));

    whole->result = (struct result){.exact = true, .store = &whole->store};
    return &whole->result;
}

void interpreter_release(void *item)
{
    struct interpreter *interpreter = item;

    free(interpreter->path);
    free(interpreter->version);
    free(interpreter->build_id);
}

void result_clear_description(struct result *result)
{
    for (size_t i = 0; i < result->interpreter_count; i++)
        interpreter_release(&result->interpreters[i]);
    free(result->interpreters);
    free(result->windows);
    strings_clear(&result->hosts);
    strings_clear(&result->labels);
    strings_clear(&result->selected);
    strings_clear(&result->command);
    strings_clear(&result->unavailable);
    problems_clear(&result->problems);
    strings_clear(&result->estimated);
    strings_clear(&result->sources);
    strings_clear(&result->failure_numbers);
    result_free(result->with_callees);
    timeline_free(result->timeline);
    *result = (struct result){.exact = true, .store = result->store};
}

void result_free(struct result *result)
{
    if (!result)
        return;
    result_clear_description(result);
    clear_rows(result->store);
    interner_clear(&result->store->counters);
    free(result->store->sums);
    free(result->store->rows);
    free(result);
}

void result_recycle(struct result *result)
{
    struct store *store = result->store;
    size_t used = 0;

    result_clear_description(result);
    clear_rows(store);
    for (size_t i = 0; i < store->counters.count; i++) {
        used += store->sums[i].total != 0;
        store->sums[i] = (struct sums){0};
    }
    /* Names that do not come again would make each use slower than the last. */
    if (used < store->counters.count / 8)
        interner_clear(&store->counters);
}

const char *result_strerror(int error)
{
    switch (error) {
    case -EOVERFLOW:
        return "overflow: a sum would not fit in 64 bits";
    case -E2BIG:
        return "past the limit of 1,048,576 counters, 4,194,304 rows or 65,536 items in a list";
    case -ERANGE:
        return "past the limit of 8,388,608 stacks or frames, or of 65,536 frames in a stack";
    case -ENODATA:
        return "it has no timeline; make one with explain, or with stat -e time,waits and no -I";
    case -EILSEQ:
        return "a counter's name is not UTF-8";
    case -ENOTSUP:
        return "the locale C.UTF-8 is missing; try -f markdown";
    default:
        return strerror(-error);
    }
}

static int intern_counter(struct store *store, const char *name, size_t length, uint32_t *number)
{
    uint32_t count = store->counters.count;

    if (interner_find_next(&store->counters, name, length, number))
        return 0;
    if (count == RESULT_COUNTERS_LIMIT)
        return -E2BIG;
    if (!text_is_valid(name))
        return -EILSEQ;

    store->sums = array_grow(store->sums, count, sizeof(*store->sums));
    store->sums[count] = (struct sums){0};
    *number = interner_add(&store->counters, name, length);
    return 0;
}

static int add_checked(uint64_t *sum, uint64_t value)
{
    if (value > UINT64_MAX - *sum)
        return -EOVERFLOW;
    *sum += value;
    return 0;
}

static int add_to_total(struct store *store, const char *counter, size_t length, uint64_t value)
{
    uint32_t number;
    int err = intern_counter(store, counter, length, &number);

    return err ? err : add_checked(&store->sums[number].total, value);
}

int result_add(struct result *result, const char *counter, uint64_t value)
{
    return add_to_total(result->store, counter, strlen(counter), value);
}

int result_add_once(struct result *result, const char *counter, uint64_t value)
{
    uint32_t number;
    int err = intern_counter(result->store, counter, strlen(counter), &number);

    if (err || result->store->sums[number].total)
        return err ? err : -EEXIST;
    result->store->sums[number].total = value;
    return 0;
}

struct stacks *result_stacks(const struct result *result)
{
    return &result->store->keys.stacks;
}

static int intern_row(struct result *result, const struct key *key, struct row **row)
{
    struct store *store = result->store;
    uint32_t count = store->keys.identities.count;
    struct key kept;
    uint32_t index;
    int err = key_table_add(&store->keys, key, RESULT_ROWS_LIMIT, &index, &kept);

    if (err)
        return err;
    if (index == count)
        ARRAY_APPEND(store->rows, count, (struct row){.key = kept});
    *row = &store->rows[index];
    result->by |= kept.by;

    /* A line's row remembers where its function starts, outside its identity. The
     * least known value wins, so that the order of additions does not matter. */
    int32_t *first_line = &(*row)->key.first_line;
    if ((kept.by & (BY_STACK | BY_LINE)) == BY_LINE && key->first_line &&
        (!*first_line || key->first_line < *first_line))
        *first_line = key->first_line;
    return 0;
}

/* The index of the counter's cell, or the index where it belongs. */
static uint32_t cell_index(const struct row *row, size_t counter)
{
    uint32_t low = 0;
    uint32_t high = row->cell_count;

    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (row->cells[middle].counter < counter)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct cell *find_cell(const struct row *row, size_t counter)
{
    uint32_t index = cell_index(row, counter);

    return index < row->cell_count && row->cells[index].counter == counter ? &row->cells[index]
                                                                           : NULL;
}

static struct cell *insert_cell(struct row *row, uint32_t counter)
{
    uint32_t index = cell_index(row, counter);

    ARRAY_INSERT(row->cells, row->cell_count, index, (struct cell){.counter = counter});
    return &row->cells[index];
}

static int add_to_row(struct result *result, struct row *row, const char *counter, uint64_t value)
{
    struct store *store = result->store;
    uint32_t number;
    int err = intern_counter(store, counter, strlen(counter), &number);

    if (err)
        return err;

    struct cell *cell = find_cell(row, number) ?: insert_cell(row, number);
    if (!result->rows_overlap)
        err = add_checked(&store->sums[number].attributed, value);
    if (!err)
        cell->value += value;
    return err;
}

int result_add_row(struct result *result, const struct key *key, const char *counter,
                   uint64_t value)
{
    struct row *row;

    if (!value || !key_table_by(key))
        return 0;

    int err = intern_row(result, key, &row);
    return err ? err : add_to_row(result, row, counter, value);
}

static const char *counter_name(const struct result *result, size_t number)
{
    return result->store->counters.entries[number].bytes;
}

int result_add_cells(struct result *into, const struct key *key, const struct result *from,
                     const struct row *source)
{
    struct row *row = NULL;
    int err = 0;

    for (uint32_t i = 0; !err && key_table_by(key) && i < source->cell_count; i++) {
        const struct cell *cell = &source->cells[i];

        if (!cell->value)
            continue;
        if (!row)
            err = intern_row(into, key, &row);
        if (!err)
            err = add_to_row(into, row, counter_name(from, cell->counter), cell->value);
    }
    return err;
}

void result_move_row(struct result *into, struct result *from, const struct row *row)
{
    struct row *source = &from->store->rows[row - from->store->rows];
    struct row *target;

    if (intern_row(into, &source->key, &target))
        return;
    for (uint32_t i = 0; i < source->cell_count; i++)
        into->store->sums[source->cells[i].counter].attributed += source->cells[i].value;
    target->cells = source->cells;
    target->cell_count = source->cell_count;
    source->cells = NULL;
    source->cell_count = 0;
}

int result_add_totals(struct result *into, const struct result *from)
{
    const struct interned *names = from->store->counters.entries;
    int err = 0;

    for (size_t i = 0; !err && i < result_counter_count(from); i++)
        err = add_to_total(into->store, names[i].bytes, names[i].size, from->store->sums[i].total);
    return err;
}

int result_add_counts(struct result *into, const struct result *from)
{
    int err = result_add_totals(into, from);

    for (size_t i = 0; !err && i < result_row_count(from); i++)
        err = result_add_cells(into, &result_row(from, i)->key, from, result_row(from, i));
    return err;
}

static void subtract_row(struct result *result, const struct result *baseline,
                         const struct row *before)
{
    const struct row *row = result_find_row(result, &before->key);
    size_t number;

    for (uint32_t i = 0; row && i < before->cell_count; i++) {
        if (!result_find(result, counter_name(baseline, before->cells[i].counter), &number))
            continue;

        struct cell *cell = find_cell(row, number);
        if (cell) {
            uint64_t taken = MIN(cell->value, before->cells[i].value);

            cell->value -= taken;
            result->store->sums[number].attributed -= taken;
        }
    }
}

void result_subtract(struct result *result, const struct result *baseline)
{
    for (size_t i = 0; i < result_counter_count(result); i++) {
        uint64_t before = result_total(baseline, counter_name(result, i));
        uint64_t *total = &result->store->sums[i].total;

        *total -= MIN(*total, before);
    }
    for (size_t i = 0; i < result_row_count(baseline); i++)
        subtract_row(result, baseline, result_row(baseline, i));
}

size_t result_counter_count(const struct result *result)
{
    return result->store->counters.count;
}

struct counter result_counter(const struct result *result, size_t number)
{
    const struct sums *sums = &result->store->sums[number];

    return (struct counter){counter_name(result, number), sums->total,
                            sums->total - MIN(sums->total, sums->attributed)};
}

bool result_find(const struct result *result, const char *counter, size_t *number)
{
    uint32_t found = 0;
    bool present = interner_find(&result->store->counters, counter, strlen(counter), &found);

    *number = found;
    return present;
}

uint64_t result_total(const struct result *result, const char *counter)
{
    size_t number;

    return result_find(result, counter, &number) ? result->store->sums[number].total : 0;
}

uint64_t result_attributed(const struct result *result, size_t number)
{
    return result->store->sums[number].attributed;
}

size_t result_row_count(const struct result *result)
{
    return result->store->keys.identities.count;
}

const struct row *result_row(const struct result *result, size_t index)
{
    return &result->store->rows[index];
}

const struct row *result_find_row(const struct result *result, const struct key *key)
{
    uint32_t index;

    return key_table_find(&result->store->keys, key, &index) ? &result->store->rows[index] : NULL;
}

uint64_t row_value(const struct row *row, size_t counter_number)
{
    const struct cell *cell = find_cell(row, counter_number);

    return cell ? cell->value : 0;
}

uint64_t row_value_named(const struct result *result, const struct row *row, const char *counter)
{
    size_t number;

    return row && result_find(result, counter, &number) ? row_value(row, number) : 0;
}

uint64_t result_value(const struct result *result, const struct key *key, const char *counter)
{
    return row_value_named(result, result_find_row(result, key), counter);
}
