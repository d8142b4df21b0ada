/* Garbage collections by generation, and the lengths of their pauses. */
#include "summary/summary.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define AS_NAME(field, bound) #field,
static const char *const buckets[] = {VMT_GC_BUCKETS(AS_NAME)};
static const char *const amounts[] = {"collections", "collected", "visits"};

static uint64_t total_of(const struct summary *summary, const char *generation, const char *field)
{
    char name[2 * VMT_NAME_LIMIT];

    snprintf(name, sizeof(name), "gc.%s.%s", generation, field);
    return result_total(summary->result, name);
}

static void add_milliseconds(struct document *document, uint64_t nanoseconds, uint64_t pauses)
{
    if (nanoseconds && pauses) {
        double each = (double)nanoseconds / (double)pauses;

        document_entry(document, each, "%.3f ms", each / 1e6);
    } else {
        document_unknown(document);
    }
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
        add_milliseconds(document, paused, 1);
        add_milliseconds(document, paused, total_of(summary, generation, "collections"));
    }
}

static void list_pauses(const struct summary *summary, const struct strings *generations)
{
    struct document *document = summary->document;

    document_table(document, "Lengths of GC pauses");
    document_fold(document);
    document_column(document, COLUMN_TEXT, "generation");
    for (size_t i = 0; i < ARRAY_LENGTH(buckets); i++)
        document_column(document, COLUMN_NUMBER, buckets[i] + strlen("pauses_"));
    for (size_t i = 0; i < generations->count; i++) {
        document_text(document, generations->items[i]);
        for (size_t j = 0; j < ARRAY_LENGTH(buckets); j++)
            summary_total(summary, "gc.%s.%s", generations->items[i], buckets[j]);
    }
}

void summary_gc(const struct summary *summary)
{
    struct ranking counters = ranking_of_kinds(summary, KIND_BIT(KIND_GC));
    struct strings generations = {0};
    bool has_buckets = false;

    for (size_t i = 0; i < counters.count; i++) {
        struct name_parts parts;

        ranking_split(summary, &counters, i, &parts);
        document_check(summary->document, strings_insert(&generations, parts.subject));
        has_buckets |= text_starts_with(parts.aspect, "pauses_");
    }
    if (generations.count)
        list_generations(summary, &generations);
    if (has_buckets)
        list_pauses(summary, &generations);
    strings_clear(&generations);
    ranking_release(&counters);
}
