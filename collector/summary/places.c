/* Where in the program the counts came from. */
#include "summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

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
    if (!topic->aspect) /* a result keeps one copy of each name */
        return counter == topic->title ? WHOLE : LEVELS;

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

static void start_row(struct document *document, uint64_t amount, uint64_t total)
{
    document_count(document, amount);
    document_share(document, (double)amount, (double)total);
}

static void list_rows(const struct summary *summary, const struct topic *topic,
                      const struct ranking *rows)
{
    struct document *document = summary->document;
    unsigned by = summary->result->by;
    uint64_t sums[LEVELS] = {0};
    struct strings reasons = {0};
    char names[BY_NAMES_SIZE];

    add_totals(summary, topic, sums);

    uint64_t total = amount_of(sums);
    uint64_t rest = total;
    document_table(document, "%s by %s", topic->title, by_names(names, by));
    document_column(document, COLUMN_NUMBER, kind_unit_name(kind_unit(topic->title)));
    document_column(document, COLUMN_BAR, "share");
    if (topic->aspect)
        document_column(document, COLUMN_TEXT, "cause");
    document_key_columns(document, by);

    for (size_t i = 0; i < rows->count; i++)
        rest -= MIN(rest, rows->ranks[i].value);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct row *row = result_row(summary->result, rows->ranks[i].index);

        start_row(document, rows->ranks[i].value, total);
        if (topic->aspect)
            add_causes(summary, topic, row, &reasons);
        document_key(document, by, &row->key);
    }
    if (rest) {
        start_row(document, rest, total);
        if (topic->aspect)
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

static void list_topic(const struct summary *summary, const struct topic *topic)
{
    struct ranking rows = {0};

    for (size_t i = 0; i < result_row_count(summary->result); i++) {
        uint64_t amount = row_amount(summary, topic, result_row(summary->result, i));

        if (amount)
            ranking_add(summary, &rows, i, amount);
    }
    ranking_sort(summary, &rows);
    if (rows.count)
        list_rows(summary, topic, &rows);
    ranking_release(&rows);
}

/* The counters that get a table each: all with a place, but for the outcomes above. */
static struct ranking rank_placed(const struct summary *summary)
{
    const struct result *result = summary->result;
    bool *placed = calloc(result_counter_count(result) + 1, sizeof(*placed));
    struct ranking counters = {0};

    document_check(summary->document, placed ? 0 : -ENOMEM);
    for (size_t i = 0; placed && i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (uint32_t j = 0; (row->key.by & BY_FINE) && j < row->cell_count; j++)
            placed[row->cells[j].counter] = true;
    }
    for (size_t i = 0; placed && i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);
        enum kind kind = kind_of(counter.name);

        if (placed[i] && kind != KIND_SPEC && !kind_is_breakdown(kind))
            ranking_add(summary, &counters, i, counter.total);
    }
    free(placed);
    ranking_sort(summary, &counters);
    return counters;
}

void summary_places(const struct summary *summary)
{
    if (!(summary->result->by & BY_FINE))
        return;

    struct ranking counters = rank_placed(summary);
    for (size_t i = 0; i < MIN(counters.count, TABLES_LIMIT); i++) {
        const char *name = result_counter(summary->result, counters.ranks[i].index).name;

        list_topic(summary, &(struct topic){.title = name});
    }
    if (counters.count > TABLES_LIMIT)
        document_note(summary->document, "and the rows of %zu more counters (-e SET)",
                      counters.count - TABLES_LIMIT);
    ranking_release(&counters);
    for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
        list_topic(summary, &outcomes[i]);
}
