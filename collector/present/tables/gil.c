/* The lengths of waits for the GIL. */
#include "present/tables/tables.h"

#include "model/buckets.h"

static uint64_t waits_in(const struct summary *summary, size_t bucket)
{
    char name[VMT_NAME_LIMIT];

    snprintf(name, sizeof(name), BUCKETS_OF_GIL "%s", buckets[bucket].name);
    return result_total(summary->result, name);
}

void tables_add_gil(const struct summary *summary)
{
    struct document *document = summary->document;
    uint64_t waits = result_total(summary->result, "gil.waits");
    size_t first = BUCKETS, last = 0;
    uint64_t sum = 0;

    for (size_t i = 0; i < BUCKETS; i++) {
        if (!waits_in(summary, i))
            continue;
        first = first < i ? first : i;
        last = i;
        sum = document_sum(document, sum, waits_in(summary, i));
    }
    if (!sum)
        return;
    document_table(document, "Lengths of waits for the GIL");
    document_column(document, COLUMN_NUMBER, "length");
    document_column(document, COLUMN_NUMBER, "waits");
    document_column(document, COLUMN_BAR, "share");
    for (size_t i = first; i <= last; i++) {
        document_bucket(document, &buckets[i]);
        summary_total(summary, BUCKETS_OF_GIL "%s", buckets[i].name);
        document_share(document, (double)waits_in(summary, i), (double)(waits > sum ? waits : sum));
    }
}
