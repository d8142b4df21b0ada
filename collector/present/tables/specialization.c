#include "present/tables/specialization.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "model/opcodes.h"

static const char *const aspects[] = {"hit", "miss", "deferred", "deopt", "success", "failure"};
enum { HIT, MISS, DEFERRED, DEOPT, SUCCESS, FAILURE, ASPECTS };

void specialization_advise(const struct summary *summary, const char *name)
{
    const struct miss_reason *reason = miss_reason_named(name);

    if (reason)
        document_note(summary->document, "%s: %s. %s", name, reason->cause, reason->advice);
}

void specialization_note_reasonless(const struct summary *summary)
{
    struct strings families = {0};

    for (size_t i = 0; i < result_counter_count(summary->result); i++) {
        struct counter counter = result_counter(summary->result, i);
        struct name_parts parts;

        kind_split(counter.name, &parts);
        if (counter.total && parts.kind == KIND_SPEC && strcmp(parts.aspect, aspects[MISS]) == 0 &&
            strcmp(parts.subject, "LOAD_ATTR") != 0 && strcmp(parts.subject, "STORE_ATTR") != 0)
            strings_append(&families, parts.subject);
    }

    char *names = strings_join(&families, ", ");
    if (families.count)
        document_note(summary->document,
                      "%s: only attribute access has its misses counted by reason. These met "
                      "something other than they were specialized for, as when arithmetic on ints "
                      "meets a float.",
                      names);
    free(names);
    strings_clear(&families);
}

struct family {
    uint64_t counts[ASPECTS];
    bool is_estimate;
    bool rated; /* all that the hit rate needs was counted */
    uint64_t runs;
};

/* A miss goes on to the generic form, which defers or calls the specializer, so
 * the runs hold each miss once already. RESUME has nothing but misses. */
static bool is_run(size_t aspect)
{
    return aspect != MISS && aspect != DEOPT;
}

static struct family family_named(const struct summary *summary, const char *name)
{
    struct family family = {.rated = true};

    for (size_t i = 0; i < ASPECTS; i++) {
        char counter[2 * VMT_NAME_LIMIT];

        snprintf(counter, sizeof(counter), "spec.%s.%s", name, aspects[i]);
        family.counts[i] = result_total(summary->result, counter);
        family.is_estimate |= result_is_estimate(summary->result, counter);
        if (is_run(i)) {
            family.rated &= coverage_has(summary->coverage, counter);
            family.runs = document_sum(summary->document, family.runs, family.counts[i]);
        }
    }
    return family;
}

bool specialization_is_rated(const struct summary *summary, const char *counter)
{
    struct name_parts parts;

    kind_split(counter, &parts);
    for (size_t i = 0; parts.kind == KIND_SPEC && i < ASPECTS; i++) {
        if (strcmp(parts.aspect, aspects[i]) == 0)
            return is_run(i) && family_named(summary, parts.subject).rated;
    }
    return false;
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
        ranking_add(&families, i, family.runs ? family.runs : family.counts[MISS]);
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
    bool is_estimate = false;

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
        is_estimate |= family.is_estimate;
    }
    if (misses)
        document_note(document, "misses in all: %s%s", is_estimate ? "~" : "",
                      text_count(number, misses));
    specialization_note_reasonless(summary);
}

void specialization_add_changes(const struct summary *base, const struct summary *head)
{
    struct document *document = head->document;
    struct ranking families = rank_families(head);
    bool started = false;

    for (size_t i = 0; i < families.count; i++) {
        struct name_parts parts;

        ranking_split(head, &families, i, &parts);
        struct family was = family_named(base, parts.subject);
        struct family is = family_named(head, parts.subject);
        if (!was.rated || !is.rated || !was.runs || !is.runs)
            continue;

        double points = 100 * ((double)is.counts[HIT] / (double)is.runs -
                               (double)was.counts[HIT] / (double)was.runs);
        if (fabs(points) < 0.05) /* it would be shown as 0.0 */
            continue;
        if (!started) {
            document_table(document, "Changes in hit rates");
            document_column(document, COLUMN_NUMBER, "points");
            document_column(document, COLUMN_RATE, "base");
            document_column(document, COLUMN_RATE, "head");
            document_column(document, COLUMN_NUMBER, "runs in head");
            document_column(document, COLUMN_TEXT, "family");
        }
        started = true;
        document_entry(document, points, "%+.1f", points);
        document_share(document, (double)was.counts[HIT], (double)was.runs);
        document_share(document, (double)is.counts[HIT], (double)is.runs);
        document_count(document, is.runs);
        document_text(document, parts.subject);
    }
    ranking_release(&families);
}

static void advise_on_all(const struct summary *summary, const struct ranking *counters)
{
    struct strings advised = {0};

    for (size_t i = 0; i < counters->shown; i++) {
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        if (!strings_contains(&advised, parts.aspect))
            specialization_advise(summary, parts.aspect);
        strings_insert(&advised, parts.aspect);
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

static void name_whole(const struct breakdown *breakdown, const char *subject,
                       char name[2 * VMT_NAME_LIMIT])
{
    snprintf(name, 2 * VMT_NAME_LIMIT, "%s%s%s", breakdown->before, subject, breakdown->after);
}

/* The sum of the parts of each whole, under the whole's name. */
static struct result *add_up_parts(const struct summary *summary, const struct breakdown *breakdown,
                                   const struct ranking *counters)
{
    struct result *sums = result_new();

    for (size_t i = 0; i < counters->count; i++) {
        char whole[2 * VMT_NAME_LIMIT];
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        name_whole(breakdown, parts.subject, whole);
        document_check(summary->document, result_add(sums, whole, counters->ranks[i].value));
    }
    return sums;
}

void specialization_note_extra_reasons(const struct summary *summary)
{
    struct ranking reasons_given = ranking_of_kinds(summary, KIND_BIT(KIND_FAILURE_REASON));
    struct result *sums = add_up_parts(summary, &breakdowns[0], &reasons_given);
    char number[TEXT_COUNT_SIZE];
    uint64_t extra = 0;

    for (size_t i = 0; i < result_counter_count(sums); i++) {
        struct counter given = result_counter(sums, i);
        uint64_t failures = result_total(summary->result, given.name);

        if (given.total > failures && coverage_has(summary->coverage, given.name))
            extra = document_sum(summary->document, extra, given.total - failures);
    }
    if (extra)
        document_note(summary->document,
                      "reasons without a failure: %s. CPython gave up on the best form, and then "
                      "succeeded with a general one.",
                      text_count(number, extra));
    result_free(sums);
    ranking_release(&reasons_given);
}

/* A share is of the whole, or of the sum of its parts where that is more. */
static void list_breakdown(const struct summary *summary, const struct breakdown *breakdown,
                           const struct ranking *counters)
{
    struct document *document = summary->document;
    struct result *sums = add_up_parts(summary, breakdown, counters);
    bool by_form = breakdown->kind == KIND_FORM_MISS;

    document_table(document, "%s", breakdown->title);
    document_last_table(document)->folded = by_form;
    document_column(document, COLUMN_BAR, "count");
    document_column(document, COLUMN_NUMBER, breakdown->share);
    document_column(document, COLUMN_TEXT, by_form ? "form" : "family");
    if (!by_form)
        document_column(document, COLUMN_TEXT, "reason");

    for (size_t i = 0; i < counters->shown; i++) {
        char whole[2 * VMT_NAME_LIMIT];
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        name_whole(breakdown, parts.subject, whole);

        uint64_t total = result_total(summary->result, whole);
        if (total || coverage_has(summary->coverage, whole))
            total = MAX(total, result_total(sums, whole));
        document_count(document, counters->ranks[i].value);
        document_share(document, (double)counters->ranks[i].value, (double)total);
        document_text(document, parts.subject);
        if (!by_form)
            document_text(document, parts.aspect);
    }
    document_note_more(document, counters->count);
    if (breakdown->kind == KIND_MISS_REASON)
        advise_on_all(summary, counters);
    if (breakdown->kind == KIND_FAILURE_REASON)
        specialization_note_extra_reasons(summary);
    result_free(sums);
}

void specialization_add_tables(const struct summary *summary)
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
