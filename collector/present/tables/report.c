/* The plain lists of counters, and the order of all tables. */
#include "present/tables/report.h"

#include "present/tables/facts.h"
#include "present/tables/specialization.h"
#include "present/tables/tables.h"

static const char *listed_name(const struct summary *summary, const struct rank *rank)
{
    const char *name = result_counter(summary->result, rank->index).name;

    return result_is_estimate(summary->result, name) || bucket_of_counter(name) ? NULL : name;
}

/* These lists are short and fixed, so they are never cut. Counts come before other units. */
static void list_counters(const struct summary *summary, const char *title, unsigned kinds,
                          bool folded)
{
    struct document *document = summary->document;
    struct ranking counters = ranking_of_kinds(summary, kinds);
    unsigned units = 0;

    for (size_t i = 0; i < counters.count; i++) {
        const char *name = listed_name(summary, &counters.ranks[i]);

        units |= name ? 1U << kind_unit(name) : 0;
    }
    if (units) {
        bool are_counts = units == 1U << UNIT_COUNT;

        document_table(document, "%s", title);
        document_last_table(document)->folded = folded;
        document_column(document, are_counts ? COLUMN_BAR : COLUMN_NUMBER,
                        are_counts ? "count" : "total");
        document_column(document, COLUMN_TEXT, "counter");
    }
    for (enum unit unit = 0; unit < UNITS; unit++) {
        for (size_t i = 0; i < counters.count; i++) {
            const char *name = listed_name(summary, &counters.ranks[i]);

            if (!name || kind_unit(name) != unit)
                continue;
            summary_amount(summary, name, counters.ranks[i].value);
            document_text(document, name);
        }
    }
    ranking_release(&counters);
}

/* Groups with a place are about the program, and the others about the interpreter. */
static void list_plain_groups(const struct summary *summary, bool with_place)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const struct group *group = kind_group(kind);

        if (group->is_plain && group->traits.has_place == with_place)
            list_counters(summary, group->title, KIND_BIT(kind), !with_place);
    }
}

static void list_estimates(const struct summary *summary)
{
    const struct strings *names = &summary->result->estimated;

    if (!names->count)
        return;
    document_table(summary->document, "Estimated from samples");
    document_column(summary->document, COLUMN_BAR, "estimate");
    document_column(summary->document, COLUMN_TEXT, "counter");
    for (size_t i = 0; i < names->count; i++) {
        summary_amount(summary, names->items[i], result_total(summary->result, names->items[i]));
        document_text(summary->document, names->items[i]);
    }
}

void report_add_tables(struct document *document, const struct result *result)
{
    struct coverage *coverage = coverage_new(result);
    struct summary summary = {document, result, coverage};

    document->chapter = CHAPTER_TOTALS;
    list_estimates(&summary);
    list_counters(&summary, "Events", KIND_BIT(KIND_EVENT) | KIND_BIT(KIND_EXCEPTION), false);
    list_counters(&summary, "Rare events", KIND_BIT(KIND_RARE), false);
    list_plain_groups(&summary, true);
    tables_add_gil(&summary);
    document->chapter = CHAPTER_REGIONS;
    tables_add_regions(&summary);
    document->chapter = CHAPTER_INTERPRETER;
    tables_add_opcodes(&summary);
    specialization_add_tables(&summary);
    tables_add_gc(&summary);
    list_plain_groups(&summary, false);
    document->chapter = CHAPTER_TOTALS;
    tables_add_matrix(&summary);
    tables_add_places(&summary);
    coverage_free(coverage);
}

void report_build(struct document *document, const struct result *result)
{
    document->title = "vmtally report";
    facts_add(document, result, "");
    facts_add_placeless(document, result);
    for (size_t i = 0; i < result->problems.count; i++)
        strings_append(&document->warnings, result->problems.items[i].text);
    report_add_tables(document, result);
    if (!document->table_count)
        document_fact(document, "counts: none above 0");
}
