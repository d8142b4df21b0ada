/* Garbage collections by generation, and the lengths of their pauses. */
#include "present/tables/tables.h"

#include "base/array.h"
#include "model/buckets.h"

static const char *const amounts[] = {"collections", "collected", "visits"};

static uint64_t total_of(const struct summary *summary, const char *generation, const char *field)
{
    char name[2 * VMT_NAME_LIMIT];

    snprintf(name, sizeof(name), "gc.%s.%s", generation, field);
    return result_total(summary->result, name);
}

static void list_generations(const struct summary *summary, const struct strings *generations)
{
    struct document *document = summary->document;

    document_table(document, "Garbage collection");
    document_column(document, COLUMN_TEXT, "generation");
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++)
        document_column(document, COLUMN_NUMBER, amounts[i]);
    document_column(document, COLUMN_BAR, "paused");
    document_column(document, COLUMN_NUMBER, "mean pause");

    for (size_t i = 0; i < generations->count; i++) {
        const char *generation = generations->items[i];
        uint64_t paused = total_of(summary, generation, "pause_ns");

        document_text(document, generation);
        for (size_t j = 0; j < ARRAY_LENGTH(amounts); j++)
            summary_total(summary, "gc.%s.%s", generation, amounts[j]);
        summary_total(summary, "gc.%s.pause_ns", generation);
        document_mean_time(document, paused,
                           paused ? total_of(summary, generation, "collections") : 0);
    }
}

static void list_pauses(const struct summary *summary, const struct strings *generations)
{
    struct document *document = summary->document;

    document_table(document, "Lengths of GC pauses");
    document_last_table(document)->folded = true;
    document_column(document, COLUMN_TEXT, "generation");
    for (size_t i = 0; i < BUCKETS; i++)
        document_column(document, COLUMN_NUMBER, buckets[i].name);
    for (size_t i = 0; i < generations->count; i++) {
        document_text(document, generations->items[i]);
        for (size_t j = 0; j < BUCKETS; j++)
            summary_total(summary, "gc.%s.pauses_%s", generations->items[i], buckets[j].name);
    }
}

void tables_add_gc(const struct summary *summary)
{
    struct ranking counters = ranking_of_kinds(summary, KIND_BIT(KIND_GC));
    struct strings generations = {0};
    bool has_buckets = false;

    for (size_t i = 0; i < counters.count; i++) {
        struct name_parts parts;

        ranking_split(summary, &counters, i, &parts);
        strings_insert(&generations, parts.subject);
        has_buckets |= bucket_of_counter(
                           result_counter(summary->result, counters.ranks[i].index).name) != NULL;
    }
    if (generations.count)
        list_generations(summary, &generations);
    if (has_buckets)
        list_pauses(summary, &generations);
    strings_clear(&generations);
    ranking_release(&counters);
}
