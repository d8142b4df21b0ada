/* Where in the program the counts came from. */
#include "summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "model/view.h"

#define CAUSES_SHOWN 3

/* Each table is a pass over the rows, and an input can invent any number of counters. */
#define TABLES_LIMIT 128

/* What a table counts: one counter, or one outcome of specialization. The latter is
 * counted up to three times over, at rising levels of detail. */
struct topic {
    const char *title;  /* for a counter, its own name */
    const char *aspect; /* for an outcome: the counters spec.<family>.<aspect> */
    enum kind forms;    /* its breakdowns, or KIND_SPEC where there is none */
    enum kind reasons;
};
enum level { WHOLE, FORMS, REASONS, LEVELS };

static const struct topic outcomes[] = {
    {"Misses", "miss", KIND_FORM_MISS, KIND_MISS_REASON},
    {"Deopts", "deopt", KIND_SPEC, KIND_SPEC},
    {"Specialization failures", "failure", KIND_SPEC, KIND_FAILURE_REASON},
};

/* LEVELS if the counter is no part of the topic. */
static enum level level_of(const struct topic *topic, const char *counter)
{
    if (!topic->aspect)
        return strcmp(counter, topic->title) == 0 ? WHOLE : LEVELS;

    enum kind kind = kind_of(counter);
    if (kind == KIND_SPEC)
        return strcmp(strrchr(counter, '.') + 1, topic->aspect) == 0 ? WHOLE : LEVELS;
    if (kind == topic->forms)
        return FORMS;
    return kind == topic->reasons ? REASONS : LEVELS;
}

/* A selection may hold any of the levels, so the fullest one is the amount. */
static uint64_t amount_of(const uint64_t sums[LEVELS])
{
    return MAX(sums[WHOLE], MAX(sums[FORMS], sums[REASONS]));
}

static void add_at_level(const struct summary *summary, const struct topic *topic,
                         uint64_t sums[LEVELS], size_t counter, uint64_t value)
{
    enum level level = level_of(topic, result_counter(summary->result, counter).name);

    if (level != LEVELS)
        sums[level] = document_sum(summary->document, sums[level], value);
}

static void add_totals(const struct summary *summary, const struct topic *topic,
                       uint64_t sums[LEVELS])
{
    for (size_t i = 0; i < result_counter_count(summary->result); i++)
        add_at_level(summary, topic, sums, i, result_counter(summary->result, i).total);
}

static uint64_t row_amount(const struct summary *summary, const struct topic *topic,
                           const struct row *row)
{
    uint64_t sums[LEVELS] = {0};

    for (uint32_t i = 0; (row->key.by & BY_FINE) && i < row->cell_count; i++)
        add_at_level(summary, topic, sums, row->cells[i].counter, row->cells[i].value);
    return amount_of(sums);
}

/* The row's counters at the most telling level that it has. */
static struct ranking rank_causes(const struct summary *summary, const struct topic *topic,
                                  const struct row *row)
{
    struct ranking causes = {0};

    for (int level = REASONS; level >= WHOLE && !causes.count; level--) {
        for (uint32_t i = 0; i < row->cell_count; i++) {
            const struct cell *cell = &row->cells[i];

            if ((int)level_of(topic, result_counter(summary->result, cell->counter).name) == level)
                ranking_add(summary, &causes, cell->counter, cell->value);
        }
    }
    ranking_sort(summary, &causes);
    return causes;
}

/* Adds the entry, and the miss reasons that it names to `reasons`. */
static void add_causes(const struct summary *summary, const struct topic *topic,
                       const struct row *row, struct strings *reasons)
{
    struct ranking causes = rank_causes(summary, topic, row);
    char text[CAUSES_SHOWN * (2 * VMT_NAME_LIMIT + TEXT_COUNT_SIZE + 8)] = "";
    char *end = text;

    for (size_t i = 0; i < MIN(causes.count, CAUSES_SHOWN); i++) {
        char number[TEXT_COUNT_SIZE];
        struct name_parts parts;

        ranking_split(summary, &causes, i, &parts);
        end += sprintf(end, "%s%s", i ? ", " : "", parts.subject);
        if (parts.kind == KIND_MISS_REASON || parts.kind == KIND_FAILURE_REASON)
            end += sprintf(end, " %.*s", VMT_NAME_LIMIT, parts.aspect);
        if (causes.count > 1)
            end += sprintf(end, " (%s)", text_count(number, causes.ranks[i].value));
        if (parts.kind == KIND_MISS_REASON)
            document_check(summary->document, strings_insert(reasons, parts.aspect));
    }
    if (causes.count > CAUSES_SHOWN)
        stpcpy(end, ", ...");
    document_text(summary->document, text);
    ranking_release(&causes);
}

static uint64_t total_of(const struct summary *summary, const struct topic *topic)
{
    uint64_t sums[LEVELS] = {0};

    add_totals(summary, topic, sums);
    return amount_of(sums);
}

static void add_amount(const struct summary *summary, const struct topic *topic, uint64_t amount,
                       uint64_t total)
{
    summary_amount(summary, topic->title, amount);
    document_share(summary->document, (double)amount, (double)total);
}

static void add_amount_columns(struct document *document, const char *name)
{
    document_column(document, COLUMN_NUMBER, name);
    document_column(document, COLUMN_BAR, "share");
}

static const char *unit_of(const struct summary *summary, const struct topic *topic)
{
    return result_is_estimate(summary->result, topic->title)
               ? "estimate"
               : kind_unit_name(kind_unit(topic->title));
}

/* Rows with callees have the same counters under the same numbers, so they are read alike. */
static uint64_t amount_at(const struct summary *summary, const struct topic *topic,
                          const struct result *rows, const struct key *key)
{
    const struct row *row = result_find_row(rows, key);

    return row ? row_amount(summary, topic, row) : 0;
}

/* CPU time is shown with the shares of it that these are. */
static const struct part {
    const char *counter;
    const char *heading;
} parts_of_time[] = {{KIND_GIL_TIME, "GIL"}, {KIND_GC_TIME, "GC"}};

static bool has_part(const struct summary *summary, const struct topic *topic, size_t part)
{
    return strcmp(topic->title, KIND_CPU_TIME) == 0 &&
           result_is_estimate(summary->result, parts_of_time[part].counter);
}

/* Returns how many. */
static int add_part_columns(const struct summary *summary, const struct topic *topic)
{
    int count = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(parts_of_time); i++) {
        if (has_part(summary, topic, i)) {
            document_column(summary->document, COLUMN_RATE, parts_of_time[i].heading);
            count++;
        }
    }
    return count;
}

static void add_parts(const struct summary *summary, const struct topic *topic,
                      const struct key *key, uint64_t whole)
{
    for (size_t i = 0; i < ARRAY_LENGTH(parts_of_time); i++) {
        if (has_part(summary, topic, i))
            document_share(summary->document,
                           (double)result_value(summary->result, key, parts_of_time[i].counter),
                           (double)whole);
    }
}

/* `callees` is NULL, or has the totals to show beside each row's own amount. */
static void list_rows(const struct summary *summary, const struct topic *topic,
                      const struct ranking *rows, const struct result *callees)
{
    struct document *document = summary->document;
    unsigned by = summary->result->by;
    struct strings reasons = {0};
    char names[BY_NAMES_SIZE];
    uint64_t total = total_of(summary, topic);
    uint64_t rest = total;

    document_table(document, "%s by %s", topic->title, by_names(names, by));
    add_amount_columns(document, callees ? "self" : unit_of(summary, topic));

    int blanks = add_part_columns(summary, topic) + (callees ? 2 : 0) + (topic->aspect ? 1 : 0);
    if (callees)
        add_amount_columns(document, "total");
    if (topic->aspect)
        document_column(document, COLUMN_TEXT, "cause");
    document_key_columns(document, by);

    for (size_t i = 0; i < rows->count; i++)
        rest -= MIN(rest, rows->ranks[i].value);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct row *row = result_row(summary->result, rows->ranks[i].index);

        add_amount(summary, topic, rows->ranks[i].value, total);
        add_parts(summary, topic, &row->key, rows->ranks[i].value);
        if (callees)
            add_amount(summary, topic, amount_at(summary, topic, callees, &row->key), total);
        if (topic->aspect)
            add_causes(summary, topic, row, &reasons);
        document_key(document, by, &row->key);
    }
    if (rest) {
        add_amount(summary, topic, rest, total);
        for (; blanks > 0; blanks--)
            document_text(document, "");
        document_key(document, by, NULL);
    }
    document_note_more(document, rows->count, rows->shown);
    if (topic->reasons == KIND_FAILURE_REASON)
        summary_note_extra_reasons(summary);
    for (size_t i = 0; i < reasons.count; i++)
        summary_advise(summary, reasons.items[i]);
    strings_clear(&reasons);
}

/* The rows that are largest with their callees, which may have counted nothing themselves. */
static void list_callers(const struct summary *summary, const struct topic *topic,
                         const struct ranking *rows, const struct result *callees)
{
    struct document *document = summary->document;
    uint64_t total = total_of(summary, topic);
    char names[BY_NAMES_SIZE];

    document_table(document, "%s by %s, with callees", topic->title, by_names(names, callees->by));
    add_amount_columns(document, "total");
    add_amount_columns(document, "self");
    document_key_columns(document, callees->by);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct key *key = &result_row(callees, rows->ranks[i].index)->key;

        add_amount(summary, topic, rows->ranks[i].value, total);
        add_amount(summary, topic, amount_at(summary, topic, summary->result, key), total);
        document_key(document, callees->by, key);
    }
    document_note_more(document, rows->count, rows->shown);
}

static struct ranking rank_rows(const struct summary *summary, const struct topic *topic,
                                const struct result *result)
{
    struct ranking rows = {0};

    for (size_t i = 0; result && i < result_row_count(result); i++) {
        uint64_t amount = row_amount(summary, topic, result_row(result, i));

        if (amount)
            ranking_add(summary, &rows, i, amount);
    }
    ranking_sort(summary, &rows);
    return rows;
}

/* `flat` is the summary itself, or if that is by stack, one by function or line instead. */
static void list_topic(const struct summary *summary, const struct summary *flat,
                       const struct topic *topic)
{
    const struct result *callees = summary->result->with_callees;
    struct ranking rows = rank_rows(flat, topic, flat->result);
    struct ranking callers = rank_rows(summary, topic, callees);

    if (rows.count)
        list_rows(flat, topic, &rows, callers.count ? callees : NULL);
    if (callers.count)
        list_callers(flat, topic, &callers, callees);
    ranking_release(&rows);
    if (callers.count && flat->result != summary->result)
        rows = rank_rows(summary, topic, summary->result);
    if (rows.count) {
        list_rows(summary, topic, &rows, NULL);
        document_fold(summary->document);
    }
    ranking_release(&rows);
    ranking_release(&callers);
}

/* The counters that get a table each: all with a place, but for the outcomes above and
 * the time with the GIL, which is nearly all time again. */
static struct ranking rank_placed(const struct summary *summary)
{
    const struct result *result = summary->result;
    bool *placed = calloc(result_counter_count(result) + 1, sizeof(*placed));
    struct ranking counters = {0};

    document_check(summary->document, placed ? 0 : -ENOMEM);
    for (const struct result *rows = result; placed && rows; rows = rows->with_callees) {
        for (size_t i = 0; i < result_row_count(rows); i++) {
            const struct row *row = result_row(rows, i);

            for (uint32_t j = 0; (row->key.by & BY_FINE) && j < row->cell_count; j++)
                placed[row->cells[j].counter] = true;
        }
    }
    for (size_t i = 0; placed && i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);
        enum kind kind = kind_of(counter.name);
        bool is_column =
            strcmp(counter.name, KIND_GIL_TIME) == 0 && result_total(result, KIND_CPU_TIME);

        if (placed[i] && kind != KIND_SPEC && !kind_is_breakdown(kind) && !is_column)
            ranking_add(summary, &counters, i, counter.total);
    }
    free(placed);
    ranking_sort(summary, &counters);
    return counters;
}

static void list_topics(const struct summary *summary, const struct summary *flat)
{
    struct ranking counters = rank_placed(summary);

    for (size_t i = 0; i < MIN(counters.count, TABLES_LIMIT); i++) {
        const char *name = result_counter(summary->result, counters.ranks[i].index).name;

        list_topic(summary, flat, &(struct topic){.title = name});
    }
    if (counters.count > TABLES_LIMIT)
        document_note(summary->document, "and the rows of %zu more counters (-e SET)",
                      counters.count - TABLES_LIMIT);
    ranking_release(&counters);
    for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
        list_topic(summary, flat, &outcomes[i]);
}

void summary_places(const struct summary *summary)
{
    const struct result *result = summary->result;
    struct summary flat = *summary;
    struct result *regrouped = NULL;

    if (result->by & BY_STACK && result->with_callees) {
        const struct view view = {.by = result->with_callees->by, .callees = CALLEES_NEVER};

        document_check(summary->document, view_apply(&view, result, &regrouped));
        flat.result = regrouped;
    }
    if (flat.result && result->by & BY_FINE)
        list_topics(summary, &flat);
    result_free(regrouped);
}
