/* The wall times of regions: for a service, the latency of each endpoint. */
#include "present/tables/tables.h"

#include "model/buckets.h"
#include "model/view.h"

#define WALL "region.wall_ns"

/* A NULL key is all regions together. */
static uint64_t value_at(const struct result *result, const struct key *key, const char *counter)
{
    return key ? result_value(result, key, counter) : result_total(result, counter);
}

static uint64_t left_in(const struct result *result, const struct key *key, size_t bucket)
{
    char name[VMT_NAME_LIMIT];

    snprintf(name, sizeof(name), BUCKETS_OF_REGIONS "%s", buckets[bucket].name);
    return value_at(result, key, name);
}

static uint64_t left_in_all(struct document *document, const struct result *result,
                            const struct key *key)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < BUCKETS; i++)
        sum = document_sum(document, sum, left_in(result, key, i));
    return sum;
}

/* `result` has rows by region alone. */
static void add_row(const struct summary *summary, const struct result *result,
                    const struct key *key)
{
    struct document *document = summary->document;
    uint64_t wall = value_at(result, key, WALL), left = left_in_all(document, result, key);

    document_text(document, key ? key->region : "(all)");
    summary_amount(summary, WALL, wall);
    document_mean_time(document, wall, wall ? left : 0);
    for (size_t i = 0; i < BUCKETS; i++) {
        if (left_in(result, NULL, i))
            summary_amount(summary, "region.entries", left_in(result, key, i));
    }
}

void tables_add_regions(const struct summary *summary)
{
    struct document *document = summary->document;
    struct ranking rows = {0};
    struct result *result;

    if (!left_in_all(document, summary->result, NULL))
        return;
    result = view_apply(&(struct view){.by = BY_REGION}, summary->result);
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct key *key = &result_row(result, i)->key;
        uint64_t left = left_in_all(document, result, key);

        if (key->by & BY_REGION && left)
            ranking_append(&rows, (struct rank){i, value_at(result, key, WALL), left});
    }
    ranking_sort(summary, &rows);
    document_table(document, "Wall time of regions");
    document_column(document, COLUMN_TEXT, "region");
    document_column(document, COLUMN_BAR, "wall time");
    document_column(document, COLUMN_NUMBER, "mean");
    for (size_t i = 0; i < BUCKETS; i++) {
        if (left_in(result, NULL, i))
            document_column(document, COLUMN_NUMBER, buckets[i].name);
    }
    for (size_t i = 0; i < rows.shown; i++)
        add_row(summary, result, &result_row(result, rows.ranks[i].index)->key);
    if (rows.count)
        document_note_more(document, rows.count);
    else
        add_row(summary, result, NULL);
    ranking_release(&rows);
    result_free(result);
}
