#include "present/tables/changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "compare/slowdowns.h"
#include "present/tables/facts.h"
#include "present/tables/repeats.h"
#include "present/tables/specialization.h"

/* Opcodes, pairs, sizes and times are apart, or their large numbers would bury the rest. */
enum section { FAILING, COUNTERS, OPCODES, PAIRS, PAUSES, SIZES, TIMES, ESTIMATES, REPEATS };

static bool is_in(const struct change *change, enum section section)
{
    enum kind kind = kind_of(change->counter);

    if (section == FAILING)
        return change->fails;
    if (change->before == change->after)
        return false;
    /* Every region's time differs, and those that mean something are among the slowdowns. */
    if (change->key && change->verdict == VERDICT_NEUTRAL &&
        strcmp(change->counter, SLOWDOWNS_COUNTER) == 0)
        return false;
    if (change->estimate)
        return section == ESTIMATES;
    if (kind == KIND_OPCODE && strcmp(change->counter, COMPARISON_ALL_OPCODES) != 0)
        return section == OPCODES;
    if (kind == KIND_GC && strstr(change->counter, ".pause"))
        return section == PAUSES;
    if (kind_unit(change->counter) != UNIT_COUNT)
        return section == (kind_unit(change->counter) == UNIT_BYTES ? SIZES : TIMES);
    return section == (kind == KIND_PAIR ? PAIRS : COUNTERS);
}

/* With `repeats`, a change is in one section only. */
static bool is_listed(const struct changes *changes, const bool *repeats, size_t index,
                      enum section section)
{
    const struct change *change = &changes->items[index];

    if (repeats && (repeats[index] || change->fails))
        return section == (repeats[index] ? REPEATS : FAILING);
    return is_in(change, section);
}

static enum chapter chapter_of(enum section section, unsigned by)
{
    if (section == FAILING)
        return CHAPTER_GATE;
    if (section == REPEATS)
        return CHAPTER_BREAKDOWNS;
    if (section == OPCODES || section == PAIRS || section == PAUSES)
        return CHAPTER_INTERPRETER;
    return by ? CHAPTER_PLACES : CHAPTER_TOTALS;
}

static void add_amount(struct document *document, const struct comparison *comparison,
                       const struct change *change, long double amount, bool signed_)
{
    const char *sign = amount < 0 ? "-" : signed_ ? "+" : "";
    long double size = fabsl(amount);
    char number[TEXT_COUNT_SIZE];

    if (change->estimate) {
        document_estimate(document, sign, size, kind_unit(change->counter) == UNIT_NANOSECONDS);
        return;
    }
    if (!comparison->options->per || (size >= 1000 && size < 0x1p63L))
        text_count(number, (uint64_t)roundl(size));
    else
        snprintf(number, sizeof(number), "%.4Lg", size);
    document_entry(document, (double)amount, "%s%s", sign, number);
}

static void add_amount_columns(struct document *document)
{
    document_column(document, COLUMN_BAR, "change");
    document_column(document, COLUMN_NUMBER, "percent");
    document_column(document, COLUMN_NUMBER, "base");
    document_column(document, COLUMN_NUMBER, "head");
}

static void add_amounts(struct document *document, const struct comparison *comparison,
                        const struct change *change)
{
    double percent = change_percent(change);

    add_amount(document, comparison, change, change->after - change->before, true);
    if (isinf(percent))
        document_entry(document, percent, "new");
    else
        document_entry(document, percent, "%+.1f%%", percent);
    add_amount(document, comparison, change, change->before, false);
    add_amount(document, comparison, change, change->after, false);
}

static void add_change(struct document *document, const struct comparison *comparison,
                       const struct change *change)
{
    static const char *const verdicts[] = {
        [VERDICT_NEUTRAL] = "", [VERDICT_BETTER] = "better", [VERDICT_WORSE] = "worse"};

    add_amounts(document, comparison, change);
    document_text(document, verdicts[change->verdict]);
    document_text(document, change->counter);
    if (change->key)
        document_key(document, comparison->by, change->key);
}

static void start_table(struct document *document, const struct comparison *comparison,
                        enum section section, unsigned by)
{
    static const char *const titles[] = {[COUNTERS] = "Changes",
                                         [OPCODES] = "Changes in opcodes",
                                         [PAIRS] = "Changes in opcode pairs",
                                         [PAUSES] = "Changes in GC pauses",
                                         [SIZES] = "Changes in bytes",
                                         [TIMES] = "Changes in nanoseconds",
                                         [ESTIMATES] = "Changes in estimates",
                                         [REPEATS] = "Forms and reasons of the changes"};
    char names[BY_NAMES_SIZE];

    by_names(names, by);
    document->chapter = chapter_of(section, by);
    if (section == FAILING)
        document_table(document, "Worse by more than %g%%%s%s", comparison->options->fail_over,
                       by ? ", by " : "", names);
    else
        document_table(document, "%s%s%s", titles[section], by ? " by " : "", names);
    if ((section > COUNTERS && section != ESTIMATES) ||
        (section == COUNTERS && by & BY_REGION && comparison->failures))
        document_last_table(document)->folded = true;
    add_amount_columns(document);
    document_column(document, COLUMN_VERDICT, "verdict");
    document_column(document, COLUMN_TEXT, "counter");
    document_key_columns(document, by, NULL);
}

static void list_section(struct document *document, const struct comparison *comparison,
                         const struct changes *changes, const bool *repeats, enum section section)
{
    size_t count = 0;

    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];

        if (!is_listed(changes, repeats, i, section))
            continue;
        if (count == 0)
            start_table(document, comparison, section, change->key ? comparison->by : 0);
        if (count++ < document->options.rows)
            add_change(document, comparison, change);
    }
    document_note_more(document, count);
}

static void list_function_rises(struct document *document, const struct comparison *comparison)
{
    const struct changes *rises = &comparison->function_rises;
    bool any_moved = false;

    if (!rises->count)
        return;
    document->chapter = CHAPTER_GATE;
    document_table(document, "Functions that did more in those regions");
    add_amount_columns(document);
    document_column(document, COLUMN_TEXT, "counter");
    document_key_columns(document, BY_REGION | BY_FUNCTION, NULL);
    for (size_t i = 0; i < MIN(rises->count, document->options.rows); i++) {
        const struct change *change = &rises->items[i];

        add_amounts(document, comparison, change);
        document_entry(document, NAN, "%s%s", change->counter, change->moved ? " (moved)" : "");
        document_key(document, BY_REGION | BY_FUNCTION, change->key);
        any_moved |= change->moved;
    }
    document_note_more(document, rises->count);
    if (any_moved)
        document_note(document, "moved: over all tests this function did no more than before, so "
                                "the cause may be their order.");
}

static void list_slowdowns(struct document *document, const struct comparison *comparison)
{
    struct changes largest = {0};

    for (size_t i = 0; i < comparison->slowdowns.count; i++)
        changes_add(&largest, &comparison->slowdowns.items[i]);
    if (!largest.count)
        return;
    changes_sort(&largest);
    document->chapter = CHAPTER_GATE;
    document_table(document, "Far more CPU time, in nanoseconds");
    add_amount_columns(document);
    document_column(document, COLUMN_TEXT, "region");
    for (size_t i = 0; i < MIN(largest.count, document->options.rows); i++) {
        add_amounts(document, comparison, &largest.items[i]);
        document_text(document, largest.items[i].key ? largest.items[i].key->region : "(all)");
    }
    document_note_more(document, largest.count);
    free(largest.items);
}

static void list_unpaired(struct document *document, const struct pairing *pairing)
{
    if (!pairing || !pairing->unpaired_count)
        return;
    document->chapter = CHAPTER_GATE;
    document_table(document, "Regions that are not compared");
    document_column(document, COLUMN_TEXT, "change");
    document_column(document, COLUMN_TEXT, "base");
    document_column(document, COLUMN_TEXT, "head");
    for (size_t i = 0; i < MIN(pairing->unpaired_count, document->options.rows); i++) {
        const struct unpaired *region = &pairing->unpaired[i];

        document_text(document, unpaired_change(region));
        document_text(document, region->base ? region->base : "-");
        document_text(document, region->head ? region->head : "-");
    }
    document_note_more(document, pairing->unpaired_count);
}

static void add_range(struct document *document, struct range range)
{
    char least[TEXT_COUNT_SIZE], most[TEXT_COUNT_SIZE];

    if (range.least == range.most)
        document_count(document, range.least);
    else
        document_entry(document, (double)range.least, "%s to %s", text_count(least, range.least),
                       text_count(most, range.most));
}

static void list_allowances(struct document *document, const struct pairing *pairing,
                            enum allowance_kind kind)
{
    static const char *const titles[] = {
        [ALLOWANCE_OWN] = "Within their own threshold",
        [ALLOWANCE_UNSTEADY] = "Unsteady regions",
        [ALLOWANCE_MOVED] = "Not judged, since another test did this work in base"};
    size_t count = 0;

    for (size_t i = 0; pairing && i < pairing->allowances.count; i++) {
        const struct allowance *allowance = &pairing->allowances.items[i];

        if (allowance->kind != kind || (kind == ALLOWANCE_OWN && !allowance->is_exempt))
            continue;
        if (!count) {
            document->chapter = CHAPTER_GATE;
            document_table(document, "%s", titles[kind]);
            document_column(document, COLUMN_NUMBER, "base");
            document_column(document, COLUMN_NUMBER, "head");
            document_column(document, COLUMN_TEXT, "counter");
            document_column(document, COLUMN_TEXT, "region");
        }
        if (count++ >= document->options.rows)
            continue;
        add_range(document, allowance->ranges[0]);
        add_range(document, allowance->ranges[1]);
        document_text(document, allowance->counter);
        document_text(document, allowance->region);
    }
    document_note_more(document, count);
    if (count && kind == ALLOWANCE_UNSTEADY)
        document_note(document, "Their counts, or those of the functions that rose in them, differ "
                                "between runs of the same code. Only a larger rise fails.");
}

static void list_hit_rates(struct document *document, const struct comparison *comparison)
{
    struct coverage *coverages[] = {coverage_new(comparison->base), coverage_new(comparison->head)};

    document->chapter = CHAPTER_INTERPRETER;
    specialization_add_changes(&(struct summary){document, comparison->base, coverages[0]},
                               &(struct summary){document, comparison->head, coverages[1]});
    coverage_free(coverages[0]);
    coverage_free(coverages[1]);
}

static void list_sections(struct document *document, const struct comparison *comparison)
{
    bool *totals = NULL;
    bool *rows = NULL;

    if (document->options.is_page) {
        totals = repeats_find(&comparison->totals);
        rows = repeats_find(&comparison->rows);
    }
    for (enum section section = FAILING; section <= REPEATS; section++) {
        list_section(document, comparison, &comparison->totals, totals, section);
        list_section(document, comparison, &comparison->rows, rows, section);
        if (section == FAILING) {
            list_function_rises(document, comparison);
            list_slowdowns(document, comparison);
            for (enum allowance_kind kind = ALLOWANCE_OWN; kind <= ALLOWANCE_MOVED; kind++)
                list_allowances(document, comparison->options->pairing, kind);
            list_unpaired(document, comparison->options->pairing);
        }
        if (section == COUNTERS)
            list_hit_rates(document, comparison);
    }
    free(totals);
    free(rows);
}

static void region_facts(struct document *document, const struct comparison *comparison)
{
    const struct pairing *pairing = comparison->options->pairing;
    size_t added = 0, removed = 0, renamed = 0;

    if (!pairing || !(pairing->paired_count + pairing->unpaired_count))
        return;
    for (size_t i = 0; i < pairing->unpaired_count; i++) {
        const struct unpaired *region = &pairing->unpaired[i];

        added += !region->base && !region->is_void;
        removed += !region->head && !region->is_void;
        renamed += region->base && region->head;
    }
    document_fact(document, "regions: %zu compared, %zu added, %zu removed, %zu renamed",
                  pairing->paired_count, added, removed, renamed);
    if (!slowdowns_are_visible(pairing))
        document_fact(document, "work inside C: unseen; count with -e regions too, for CPU time");
}

/* The measure of the largest change that fails the gate, or NULL. */
static const char *failing_measure(const struct measures *measures, const struct changes *changes)
{
    const char *name = NULL;

    for (size_t i = 0; !name && i < changes->count; i++) {
        if (changes->items[i].fails)
            name = measures_name_of(measures, changes->items[i].counter);
    }
    return name;
}

static void add_flame(struct document *document, const struct comparison *comparison)
{
    struct flame *flame = &document->flame;

    flame->per = comparison->options->per;
    for (size_t i = 0; i < 2; i++)
        flame->sides[i].divisor = (double)comparison->divisors[i];
    document_check(document, flame_of_pair(flame, comparison->stacks[0], comparison->stacks[1]));
    flame->first_measure = failing_measure(&flame->measures, &comparison->totals)
                               ?: failing_measure(&flame->measures, &comparison->rows);
}

void changes_build(struct document *document, const struct comparison *comparison)
{
    const struct comparison_options *options = comparison->options;
    size_t changed = 0;

    document->title = "vmtally diff";
    facts_add(document, comparison->base, "base ");
    facts_add(document, comparison->head, "head ");
    if (options->per)
        document_fact(document, "amounts: per %s", options->per);
    for (size_t i = 0; i < comparison->totals.count; i++)
        changed += comparison->totals.items[i].before != comparison->totals.items[i].after;
    document_fact(document, "changed: %zu of %zu totals", changed, comparison->totals.count);
    region_facts(document, comparison);
    document->gate = comparison->gate;
    if (options->gates)
        document_fact(document, "gate: %s", comparison->gate.words);
    for (size_t i = 0; i < comparison->problems.count; i++)
        strings_append(&document->warnings, comparison->problems.items[i].text);

    list_sections(document, comparison);
    if (document->options.is_page && comparison->stacks[0])
        add_flame(document, comparison);
}
