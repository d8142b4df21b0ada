#include "summary/changes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "summary/repeats.h"

/* Opcodes, pairs, sizes and times are apart, or their large numbers would bury the rest. */
enum section { FAILING, COUNTERS, OPCODES, PAIRS, PAUSES, SIZES, TIMES, ESTIMATES, REPEATS };

static bool is_in(const struct change *change, enum section section)
{
    enum kind kind = kind_of(change->counter);

    if (section == FAILING)
        return change->fails;
    if (change->before == change->after)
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

static void add_change(struct document *document, const struct comparison *comparison,
                       const struct change *change)
{
    static const char *const verdicts[] = {
        [VERDICT_NEUTRAL] = "", [VERDICT_BETTER] = "better", [VERDICT_WORSE] = "worse"};
    double percent = change_percent(change);

    add_amount(document, comparison, change, change->after - change->before, true);
    if (isinf(percent))
        document_entry(document, percent, "new");
    else
        document_entry(document, percent, "%+.1f%%", percent);
    add_amount(document, comparison, change, change->before, false);
    add_amount(document, comparison, change, change->after, false);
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
    if (section > COUNTERS && section != ESTIMATES)
        document_fold(document);
    document_column(document, COLUMN_BAR, "change");
    document_column(document, COLUMN_NUMBER, "percent");
    document_column(document, COLUMN_NUMBER, "base");
    document_column(document, COLUMN_NUMBER, "head");
    document_column(document, COLUMN_VERDICT, "verdict");
    document_column(document, COLUMN_TEXT, "counter");
    document_key_columns(document, by);
}

static void list_section(struct document *document, const struct comparison *comparison,
                         const struct changes *changes, const bool *repeats, enum section section,
                         size_t rows)
{
    size_t count = 0;

    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];

        if (!is_listed(changes, repeats, i, section))
            continue;
        if (count == 0)
            start_table(document, comparison, section, change->key ? comparison->by : 0);
        if (count++ < rows)
            add_change(document, comparison, change);
    }
    document_note_more(document, count, rows);
}

static void list_sections(struct document *document, const struct comparison *comparison,
                          const struct summary_room *room)
{
    bool *totals = NULL;
    bool *rows = NULL;

    if (room->pictures) {
        totals = repeats_find(&comparison->totals);
        rows = repeats_find(&comparison->rows);
        document_check(document, totals && rows ? 0 : -ENOMEM);
    }
    for (enum section section = FAILING; section <= REPEATS; section++) {
        list_section(document, comparison, &comparison->totals, totals, section, room->rows);
        list_section(document, comparison, &comparison->rows, rows, section, room->rows);
    }
    free(totals);
    free(rows);
}

void changes_summarize(struct document *document, const struct comparison *comparison,
                       const struct summary_room *room)
{
    const struct comparison_options *options = comparison->options;
    size_t changed = 0;

    document->title = "vmtally diff";
    summary_facts(document, comparison->base, "base ");
    summary_facts(document, comparison->head, "head ");
    if (options->per)
        document_fact(document, "amounts: per %s", options->per);
    for (size_t i = 0; i < comparison->totals.count; i++)
        changed += comparison->totals.items[i].before != comparison->totals.items[i].after;
    document_fact(document, "changed: %zu of %zu totals", changed, comparison->totals.count);
    if (options->gates && !comparison->disjoint) {
        document->gate = comparison->failures ? GATE_FAILED : GATE_PASSED;
        document->gate_percent = options->fail_over;
        document_fact(document, "gate: %s at %g%%", comparison->failures ? "failed" : "passed",
                      options->fail_over);
    }
    document_check(document, strings_append_all(&document->warnings, &comparison->warnings));

    list_sections(document, comparison, room);
    if (room->pictures && comparison->stacks[0])
        document_check(document, flame_of_comparison(comparison, &document->flame));
}
