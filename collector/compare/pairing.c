#include "compare/pairing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"

#define ORDER "order"
#define FAILED "failed="
#define HASH_SEED "hash seed"

static bool has_region(const struct key *key)
{
    return key->by & BY_REGION && key->region[0];
}

/* A region has rows only where it has counts. So one that a side lacks may have run all the same,
 * without a rare event, say, unless something was counted that any code gives. */
static bool lists_every_region(const struct result *input)
{
    static const char *const telling[] = {"region.entries", "bytecode.executed", "event.py_start",
                                          "event.line",     "event.instruction", "event.call"};

    for (size_t i = 0; i < result_counter_count(input); i++) {
        struct counter counter = result_counter(input, i);
        bool tells = kind_of(counter.name) == KIND_OPCODE;

        for (size_t j = 0; j < ARRAY_LENGTH(telling); j++)
            tells |= strcmp(counter.name, telling[j]) == 0;
        if (tells && counter.total)
            return true;
    }
    return false;
}

static bool side_has(const struct pairing *pairing, int side, const char *region)
{
    struct key key = key_of_region(region);

    return result_find_row(pairing->sides[side].regions, &key);
}

/* A region that only one side has. A pytest id is "file::rest". */
struct single {
    const char *name;
    const char *rest;
    uint64_t counts; /* a hash of those that repeat from run to run */
    bool renamed;
    bool is_void;
};

struct singles {
    struct single *items;
    size_t count;
};

static uint64_t hash_counts(const struct result *input, const struct result *regions,
                            const struct row *row)
{
    uint64_t sum = 0;

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        const char *name = result_counter(regions, cell->counter).name;
        uint64_t hash = cell->value * 0x9e3779b97f4a7c15;

        if (kind_traits(name).worse != WORSE_RISE || result_is_estimate(input, name))
            continue;
        for (; *name; name++)
            hash = (hash ^ (unsigned char)*name) * 0x100000001b3; /* FNV */
        sum += hash;
    }
    return sum;
}

static int compare_singles(const void *left, const void *right)
{
    return strcmp(((const struct single *)left)->name, ((const struct single *)right)->name);
}

static void find_singles(struct pairing *pairing, int side, struct singles *singles)
{
    const struct result *regions = pairing->sides[side].regions;

    singles->items = memory_alloc(result_row_count(regions), sizeof(*singles->items));
    for (size_t i = 0; i < result_row_count(regions); i++) {
        const struct row *row = result_row(regions, i);
        const char *name = row->key.region, *rest = strstr(name, "::");

        if (side_has(pairing, !side, name))
            pairing->paired_count += side == HEAD;
        else if (!text_ends_with(name, RUNS_FIXTURES))
            singles->items[singles->count++] = (struct single){
                name, rest ? rest : name, hash_counts(pairing->inputs[side], regions, row), false,
                runs_is_void(&pairing->sides[!side], name)};
    }
    qsort(singles->items, singles->count, sizeof(*singles->items), compare_singles);
}

/* It has moved to another file, or it is in the same one and does exactly the same work. */
static bool seems_renamed(const struct single *was, const struct single *is)
{
    size_t file = (size_t)(was->rest - was->name);

    if (was->is_void || is->is_void)
        return false;
    if (was->counts == is->counts && file == (size_t)(is->rest - is->name) &&
        strncmp(was->name, is->name, file) == 0)
        return true;
    return strcmp(was->rest, is->rest) == 0;
}

static void list_renamed(struct pairing *pairing, const struct singles singles[SIDES])
{
    /* Each is tried with each, so past this many pairs they stay removed and added. */
    if (singles[BASE].count * singles[HEAD].count > 100000000)
        return;
    for (size_t i = 0; i < singles[BASE].count; i++) {
        struct single *was = &singles[BASE].items[i];

        for (size_t j = 0; !was->renamed && j < singles[HEAD].count; j++) {
            struct single *is = &singles[HEAD].items[j];

            if (is->renamed || !seems_renamed(was, is))
                continue;
            was->renamed = is->renamed = true;
            pairing->unpaired[pairing->unpaired_count++] =
                (struct unpaired){was->name, is->name, false};
        }
    }
}

static void list_unpaired(struct pairing *pairing)
{
    struct singles singles[SIDES] = {0};

    find_singles(pairing, BASE, &singles[BASE]);
    find_singles(pairing, HEAD, &singles[HEAD]);
    pairing->unpaired =
        memory_alloc(singles[BASE].count + singles[HEAD].count, sizeof(*pairing->unpaired));
    list_renamed(pairing, singles);
    for (int side = BASE; side < SIDES; side++) {
        for (size_t i = 0; i < singles[side].count; i++) {
            const struct single *single = &singles[side].items[i];

            if (!single->renamed)
                pairing->unpaired[pairing->unpaired_count++] =
                    (struct unpaired){side == BASE ? single->name : NULL,
                                      side == HEAD ? single->name : NULL, single->is_void};
        }
    }
    free(singles[BASE].items);
    free(singles[HEAD].items);
}

/* Gives a key the name under which its region is compared. Returns false if it is not. */
static bool is_kept(const struct pairing *pairing, int side, struct key *key)
{
    const struct allowance *allowance;

    if (!has_region(key))
        return true;
    key->region = runs_name(&pairing->sides[side], key->region);
    if (!key->region || (pairing->lists_absence && !side_has(pairing, !side, key->region)))
        return false;
    allowance = allowances_of(&pairing->allowances, key->region);
    return !allowance || !allowance->is_exempt;
}

static void copy_kept(const struct pairing *pairing, int side, const struct result *left_out,
                      struct result *copy)
{
    const struct result *input = pairing->inputs[side];

    result_describe_as(copy, input);
    copy->by = input->by;
    for (size_t i = 0; i < result_counter_count(input); i++) {
        struct counter counter = result_counter(input, i);
        uint64_t less = result_total(left_out, counter.name);

        result_add(copy, counter.name, counter.total - MIN(less, counter.total));
    }
    for (size_t i = 0; i < result_row_count(input); i++) {
        const struct row *row = result_row(input, i);
        struct key key = row->key;

        if (is_kept(pairing, side, &key))
            result_add_cells(copy, &key, input, row);
    }
}

/* What is left out goes from the totals too, or a new test would fail the gate there. */
static void keep_paired(struct pairing *pairing, int side)
{
    const struct result *input = pairing->inputs[side];
    struct result *left_out = result_new();

    for (size_t i = 0; i < result_row_count(input); i++) {
        const struct row *row = result_row(input, i);
        struct key key = row->key;
        size_t cells = is_kept(pairing, side, &key) ? 0 : row->cell_count;

        for (size_t j = 0; j < cells; j++)
            result_add(left_out, result_counter(input, row->cells[j].counter).name,
                       row->cells[j].value);
    }
    if (result_counter_count(left_out)) {
        result_free(pairing->copies[side]);
        pairing->kept[side] = pairing->copies[side] = result_new();
        copy_kept(pairing, side, left_out, pairing->copies[side]);
    }
    result_free(left_out);
}

/* The other side may have no region at all, as when its tests could not be collected. */
static bool tells_of_absence(const struct pairing *pairing, int side)
{
    return lists_every_region(pairing->inputs[side]) &&
           (lists_every_region(pairing->inputs[!side]) ||
            !result_row_count(pairing->sides[!side].regions));
}

void pairing_keep(struct pairing *pairing)
{
    keep_paired(pairing, BASE);
    keep_paired(pairing, HEAD);
}

void pairing_make(const struct result *base, const struct result *head,
                  const struct gate_rules *rules, struct pairing *pairing)
{
    *pairing = (struct pairing){.inputs = {base, head}, .kept = {base, head}};
    if (!(base->by & head->by & BY_REGION))
        return;
    for (int side = BASE; side < SIDES; side++)
        runs_read(pairing->inputs[side], &pairing->sides[side]);
    pairing->lists_absence = tells_of_absence(pairing, BASE) || tells_of_absence(pairing, HEAD);
    if (pairing->lists_absence)
        list_unpaired(pairing);
    else
        pairing->paired_count = MAX(result_row_count(pairing->sides[BASE].regions),
                                    result_row_count(pairing->sides[HEAD].regions));
    allowances_find(head, pairing->sides, rules, &pairing->allowances);
    pairing_keep(pairing);
}

void pairing_release(struct pairing *pairing)
{
    for (int side = BASE; side < SIDES; side++) {
        runs_release(&pairing->sides[side]);
        result_free(pairing->copies[side]);
    }
    free(pairing->unpaired);
    free(pairing->allowances.items);
}

static bool passed_later(const struct pairing *pairing, const char *test)
{
    return !side_has(pairing, HEAD, test) && runs_range(&pairing->sides[HEAD], test, "").runs;
}

const char *pairing_new_failure(const struct pairing *pairing)
{
    for (size_t i = 0; pairing && i < pairing->sides[HEAD].notes.count; i++) {
        const char *note = pairing->sides[HEAD].notes.items[i];

        if (text_starts_with(note, FAILED) && !passed_later(pairing, note + strlen(FAILED)) &&
            !strings_contains(&pairing->sides[BASE].notes, note))
            return strchr(note, '=') + 1;
    }
    return NULL;
}

/* A name has a value for each process that ran tests. */
static bool note_differs(const struct pairing *pairing, const char *name)
{
    size_t length = strlen(name);

    if (!strings_find_value(&pairing->sides[BASE].notes, name) ||
        !strings_find_value(&pairing->sides[HEAD].notes, name))
        return false;
    for (int side = BASE; side < SIDES; side++) {
        for (size_t i = 0; i < pairing->sides[side].notes.count; i++) {
            const char *note = pairing->sides[side].notes.items[i];

            if (text_starts_with(note, name) && note[length] == '=' &&
                !strings_contains(&pairing->sides[!side].notes, note))
                return true;
        }
    }
    return false;
}

bool pairing_order_differs(const struct pairing *pairing)
{
    return note_differs(pairing, ORDER);
}

static bool has_rowless_counts(const struct result *input)
{
    for (size_t i = 0; i < result_counter_count(input); i++) {
        struct counter counter = result_counter(input, i);

        if (counter.unattributed && !result_is_estimate(input, counter.name))
            return true;
    }
    return false;
}

static void warn_of_side(const struct pairing *pairing, int side, struct problems *problems)
{
    const char *name = side == BASE ? "base" : "head";

    if (strings_contains(&pairing->sides[side].notes, HASH_SEED "=random"))
        problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                        "%s had a random hash seed, so its counts may not repeat; set "
                        "PYTHONHASHSEED=0",
                        name);
    if (runs_are_cut_short(&pairing->sides[side]))
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE, "%s stopped before its last test",
                        name);
    if (pairing->unpaired_count && has_rowless_counts(pairing->inputs[side]))
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                        "%s has counts that are in no row, as after --top, so a region that it "
                        "lacks may have run",
                        name);
}

void pairing_warn(const struct pairing *pairing, bool any_worse, struct problems *problems)
{
    static const char *const conditions[] = {HASH_SEED, "pytest"};

    for (int side = BASE; side < SIDES; side++)
        warn_of_side(pairing, side, problems);
    for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++) {
        if (note_differs(pairing, conditions[i]))
            problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                            "base ran with %s %s and head with %s, which can change counts",
                            conditions[i],
                            strings_find_value(&pairing->sides[BASE].notes, conditions[i]),
                            strings_find_value(&pairing->sides[HEAD].notes, conditions[i]));
    }
    if (pairing_new_failure(pairing))
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                        "%s failed in head but not in base, so counts there may be low",
                        pairing_new_failure(pairing));
    if (any_worse && pairing_order_differs(pairing))
        problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                        "the tests, their order or their workers differ, so work that is "
                        "done once, such as filling a cache, may be in another test now");
}
