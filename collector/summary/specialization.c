/* Hit rates by family, and why specialization failed or missed. */
#include "summary/summary.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define AS_REASON(ID, name, cause, advice) {#name, cause, advice},
static const struct reason {
    const char *name;
    const char *cause;
    const char *advice;
} reasons[] = {VMT_MISS_REASONS(AS_REASON)};

static const char *const aspects[] = {"hit", "miss", "deferred", "deopt", "success", "failure"};
enum { HIT, MISS, DEFERRED, DEOPT, SUCCESS, FAILURE, ASPECTS };

void summary_advise(const struct summary *summary, const char *reason)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        if (strcmp(reasons[i].name, reason) == 0)
            document_note(summary->document, "%s: %s. %s", reason, reasons[i].cause,
                          reasons[i].advice);
    }
}

struct family {
    uint64_t counts[ASPECTS];
    bool rated; /* all that the hit rate needs was counted */
    uint64_t runs;
};

/* A miss goes on to the generic form, which defers or calls the specializer, so
 * the runs hold each miss once already. RESUME has nothing but misses. */
static struct family family_named(const struct summary *summary, const char *name)
{
    struct family family = {.rated = true};

    for (size_t i = 0; i < ASPECTS; i++) {
        char counter[2 * VMT_NAME_LIMIT];

        snprintf(counter, sizeof(counter), "spec.%s.%s", name, aspects[i]);
        family.counts[i] = result_total(summary->result, counter);
        if (i != MISS && i != DEOPT) {
            family.rated &= coverage_has(summary->coverage, counter);
            family.runs = document_sum(summary->document, family.runs, family.counts[i]);
        }
    }
    return family;
}

/* Each family is ranked under the first of its counters, which are adjacent. */
static struct ranking rank_families(const struct summary *summary)
{
    struct ranking families = {0};
    struct name_parts last = {.kind = KIND_OTHER};

    for (size_t i = 0; i < result_counter_count(summary->result); i++) {
        struct name_parts parts;

        kind_split(result_counter(summary->result, i).name, &parts);
        if (parts.kind != KIND_SPEC ||
            (last.kind == KIND_SPEC && strcmp(parts.subject, last.subject) == 0))
            continue;

        struct family family = family_named(summary, parts.subject);
        ranking_add(summary, &families, i, family.runs ? family.runs : family.counts[MISS]);
        last = parts;
    }
    ranking_sort(summary, &families);
    return families;
}

static void list_families(const struct summary *summary, const struct ranking *families)
{
    struct document *document = summary->document;
    char number[TEXT_COUNT_SIZE];
    uint64_t misses = 0;

    document_table(document, "Specialization");
    document_column(document, COLUMN_TEXT, "family");
    document_column(document, COLUMN_RATE, "hit rate");
    for (size_t i = 0; i < ASPECTS; i++)
        document_column(document, COLUMN_NUMBER, aspects[i]);

    for (size_t i = 0; i < families->count; i++) {
        struct name_parts parts;

        ranking_split(summary, families, i, &parts);
        struct family family = family_named(summary, parts.subject);
        document_text(document, parts.subject);
        document_share(document, (double)family.counts[HIT],
                       family.rated ? (double)family.runs : 0);
        for (size_t j = 0; j < ASPECTS; j++)
            summary_total(summary, "spec.%s.%s", parts.subject, aspects[j]);
        misses = document_sum(document, misses, family.counts[MISS]);
    }
    if (misses)
        document_note(document, "misses in all: %s", text_count(number, misses));
}

static void advise_on_all(const struct summary *summary, const struct ranking *counters)
{
    struct strings advised = {0};

    for (size_t i = 0; i < counters->shown; i++) {
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        if (!strings_has(&advised, parts.aspect))
            summary_advise(summary, parts.aspect);
        document_check(summary->document, strings_insert(&advised, parts.aspect));
    }
    strings_clear(&advised);
}

/* A table of counters that each divide up another, whose name is made of the
 * counter's subject between `before` and `after`. */
static const struct breakdown {
    enum kind kind;
    const char *title;
    const char *share;
    const char *before;
    const char *after;
} breakdowns[] = {
    {KIND_FAILURE_REASON, "Why specialization failed", "of family", "spec.", ".failure"},
    {KIND_FORM_MISS, "Misses by specialized form", "of runs", "opcode.", ""},
    {KIND_MISS_REASON, "Why attribute access missed", "of family", "spec.", ".miss"},
};

static void list_breakdown(const struct summary *summary, const struct breakdown *breakdown,
                           const struct ranking *counters)
{
    struct document *document = summary->document;
    bool by_form = breakdown->kind == KIND_FORM_MISS;

    document_table(document, "%s", breakdown->title);
    if (by_form)
        document_fold(document);
    document_column(document, COLUMN_BAR, "count");
    document_column(document, COLUMN_NUMBER, breakdown->share);
    document_column(document, COLUMN_TEXT, by_form ? "form" : "family");
    if (!by_form)
        document_column(document, COLUMN_TEXT, "reason");

    for (size_t i = 0; i < counters->shown; i++) {
        char whole[2 * VMT_NAME_LIMIT];
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        snprintf(whole, sizeof(whole), "%s%s%s", breakdown->before, parts.subject,
                 breakdown->after);
        document_count(document, counters->ranks[i].value);
        document_share(document, (double)counters->ranks[i].value,
                       (double)result_total(summary->result, whole));
        document_text(document, parts.subject);
        if (!by_form)
            document_text(document, parts.aspect);
    }
    document_note_more(document, counters->count, counters->shown);
    if (breakdown->kind == KIND_MISS_REASON)
        advise_on_all(summary, counters);
}

void summary_specialization(const struct summary *summary)
{
    struct ranking families = rank_families(summary);

    if (families.count)
        list_families(summary, &families);
    ranking_release(&families);

    for (size_t i = 0; i < ARRAY_LENGTH(breakdowns); i++) {
        struct ranking counters = ranking_of_kinds(summary, KIND_BIT(breakdowns[i].kind));

        if (counters.count)
            list_breakdown(summary, &breakdowns[i], &counters);
        ranking_release(&counters);
    }
}
