/* Where in the program the counts came from: which tables there are for each topic. */
#include "present/tables/tables.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/view.h"
#include "present/tables/rows.h"

/* Each table is a pass over the rows, and an input can invent any number of counters. */
#define TABLES_LIMIT 128

/* All keys and code alone, each with and without details and stacks; and details alone. */
#define REGROUPINGS 9

struct places {
    const struct summary *summary;
    bool *placed;   /* by counter: it has rows by function, line or detail */
    bool *detailed; /* by counter: some row of it has a detail */
    bool *covered;  /* by counter: a topic has shown it */
    struct result *regrouped[REGROUPINGS];
};

/* Topics share these. NULL after a failure. */
static const struct result *regroup(struct places *places, const struct result *from,
                                    const struct view *view)
{
    struct result **kept = places->regrouped;

    if (view->by == from->by)
        return from;
    while (*kept && (*kept)->by != view->by)
        kept++;
    if (!*kept)
        *kept = view_apply(view, from);
    return *kept;
}

/* With stacks, the rows by function or line come first, and the stacks themselves last. */
static void list_by(struct places *places, const struct figures *figures, unsigned by)
{
    const struct result *result =
        regroup(places, places->summary->result, &(struct view){.by = by});
    const struct result *callees = result ? result->with_callees : NULL;
    const struct result *flat = result;

    if (callees && by & BY_STACK)
        flat = regroup(places, result, &(struct view){.by = callees->by, .callees = CALLEES_NEVER});
    if (flat && rows_list(figures, flat, callees) && flat != result &&
        !places->summary->document->options.is_page) /* which has a graph of them */
        rows_list_stacks(figures, result);
}

/* Scripts, threads and most details split a line's count among several rows. So the page ranks
 * places by their totals first, and the rows as they were counted follow, folded. */
static void list_for_page(struct places *places, const struct figures *figures, unsigned by)
{
    struct document *document = places->summary->document;
    unsigned main_keys = by & (figures->topic->detail ? BY_FINE : BY_CODE);

    list_by(places, figures, by & BY_CODE ? main_keys : by);
    if (!(by & BY_CODE) || by == main_keys)
        return;

    size_t first = document->table_count;
    document->chapter = CHAPTER_BREAKDOWNS;
    list_by(places, figures, by);
    for (size_t i = first; i < document->table_count; i++)
        document->tables[i].folded = true;
}

/* Some counters have no detail, and need no column of dashes. */
static unsigned keys_of(const struct places *places, const struct figures *figures)
{
    const struct result *result = places->summary->result;

    for (size_t i = 0; i < result_counter_count(result); i++) {
        if (places->detailed[i] && figures_cover(figures, i))
            return result->by;
    }
    return result->by & ~BY_DETAIL;
}

static void list_topic(struct places *places, const struct topic *topic)
{
    const struct summary *summary = places->summary;
    struct figures figures;

    if (!figures_open(&figures, summary, topic, places->placed))
        return;

    unsigned by = keys_of(places, &figures);
    summary->document->chapter = CHAPTER_PLACES;
    if (topic->sums_details && by & BY_DETAIL && by != BY_DETAIL)
        list_by(places, &figures, BY_DETAIL);
    if (by & BY_FINE && summary->document->options.is_page)
        list_for_page(places, &figures, by);
    else if (by & BY_FINE)
        list_by(places, &figures, by);
    for (size_t i = 0; i < result_counter_count(summary->result); i++)
        places->covered[i] |= figures_cover(&figures, i);
    figures_release(&figures);
}

/* Each counter with a place that no topic has shown gets a table to itself. */
static void list_others(struct places *places)
{
    const struct summary *summary = places->summary;
    struct ranking counters = {0};

    for (size_t i = 0; i < result_counter_count(summary->result); i++) {
        struct counter counter = result_counter(summary->result, i);
        enum kind kind = kind_of(counter.name);

        if (places->placed[i] && !places->covered[i] && kind != KIND_SPEC &&
            !kind_is_breakdown(kind))
            ranking_add(&counters, i, counter.total);
    }
    ranking_sort(summary, &counters);
    for (size_t i = 0; i < MIN(counters.count, TABLES_LIMIT); i++) {
        struct topic topic =
            topic_of_counter(result_counter(summary->result, counters.ranks[i].index).name);

        list_topic(places, &topic);
    }
    if (counters.count > TABLES_LIMIT)
        document_note(summary->document, "and the rows of %zu more counters (-e SET)",
                      counters.count - TABLES_LIMIT);
    ranking_release(&counters);
}

static void find_placed(struct places *places)
{
    for (const struct result *rows = places->summary->result; rows; rows = rows->with_callees) {
        for (size_t i = 0; i < result_row_count(rows); i++) {
            const struct row *row = result_row(rows, i);

            for (uint32_t j = 0; (row->key.by & BY_FINE) && j < row->cell_count; j++) {
                places->placed[row->cells[j].counter] = true;
                places->detailed[row->cells[j].counter] |= row->key.detail[0] != '\0';
            }
        }
    }
}

void tables_add_places(const struct summary *summary)
{
    if (!(summary->result->by & BY_FINE))
        return;

    size_t count = result_counter_count(summary->result);
    struct places places = {.summary = summary,
                            .placed = memory_alloc(count, sizeof(bool)),
                            .detailed = memory_alloc(count, sizeof(bool)),
                            .covered = memory_alloc(count, sizeof(bool))};

    find_placed(&places);
    for (const struct topic *topic = topics; topic->title; topic++)
        list_topic(&places, topic);
    list_others(&places);
    for (size_t i = 0; i < REGROUPINGS; i++)
        result_free(places.regrouped[i]);
    free(places.placed);
    free(places.detailed);
    free(places.covered);
}
