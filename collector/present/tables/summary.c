/* The facts, the plain lists of counters, and the order of all tables. */
#include "present/tables/summary.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define FACT_ITEMS 8
#define COMMAND_WIDTH 160

/* Lists can be long, as for a fleet's hosts, and a fact is one line. */
static void list_fact(struct document *document, const char *prefix, const char *name,
                      const struct strings *list)
{
    struct strings head = {list->items, list->count > FACT_ITEMS ? FACT_ITEMS : list->count};
    char *joined = strings_join(&head, ", ");

    if (list->count > head.count)
        document_fact(document, "%s%s: %s and %zu more", prefix, name, joined,
                      list->count - head.count);
    else if (list->count)
        document_fact(document, "%s%s: %s", prefix, name, joined);
    free(joined);
}

static void run_fact(struct document *document, const struct result *result, const char *prefix)
{
    char processes[TEXT_COUNT_SIZE];
    char seconds[48] = "";
    char started[48] = "";
    struct tm time;

    if (result->nanoseconds)
        snprintf(seconds, sizeof(seconds), " in %.3f s", (double)result->nanoseconds / 1e9);
    if (result->started && gmtime_r(&result->started, &time))
        strftime(started, sizeof(started), " from %F %T UTC", &time);
    document_fact(document, "%scounted: %s process%s%s%s%s", prefix,
                  text_count(processes, result->processes), result->processes == 1 ? "" : "es",
                  seconds, started, result->exact ? "" : " (not exact: totals may be short)");
}

/* A pystats dump lacks dozens of counters, which two globs can name. */
static void unavailable_fact(struct document *document, const struct result *result,
                             const char *prefix)
{
    static const char *const globs[] = {"gc.*.pause*", "spec.*.miss_reason.*"};
    struct strings names = {0};
    struct strings set = {0};

    for (size_t i = 0; i < result->unavailable.count; i++) {
        const char *name = result->unavailable.items[i];

        for (size_t j = 0; result->unavailable.count > FACT_ITEMS && j < ARRAY_LENGTH(globs); j++) {
            if (fnmatch(globs[j], name, 0) == 0)
                name = globs[j];
        }
        strings_append(&names, name);
    }
    strings_insert_all(&set, &names);
    list_fact(document, prefix, "unavailable", &set);
    strings_clear(&set);
    strings_clear(&names);
}

static void samples_fact(struct document *document, const struct result *result, const char *prefix)
{
    char samples[TEXT_COUNT_SIZE];
    char lost[TEXT_COUNT_SIZE];

    if (result->estimated.count)
        document_fact(document, "%ssamples: %s, and %s lost; ~ marks an estimate", prefix,
                      text_count(samples, result->samples), text_count(lost, result->lost_samples));
}

void summary_brief_facts(struct document *document, const struct result *result, const char *prefix)
{
    struct strings versions = {0};
    char *command = strings_join(&result->command, " ");

    text_shorten(command, COMMAND_WIDTH);
    if (command[0])
        document_fact(document, "%scommand: %s", prefix, command);
    free(command);

    run_fact(document, result, prefix);
    samples_fact(document, result, prefix);
    result_versions(result, &versions);
    list_fact(document, prefix, "python", &versions);
    strings_clear(&versions);
}

void summary_facts(struct document *document, const struct result *result, const char *prefix)
{
    summary_brief_facts(document, result, prefix);
    if (result->hosts.count > 1)
        list_fact(document, prefix, "hosts", &result->hosts);
    list_fact(document, prefix, "labels", &result->labels);
    list_fact(document, prefix, "selected", &result->selected);
    unavailable_fact(document, result, prefix);
    if (result->tier2)
        document_fact(document, "%stier 2: on; what ran as uops is not counted", prefix);
}

/* Says why some groups are in no table by function, line or detail. */
static void placeless_fact(struct document *document, const struct result *result)
{
    struct strings globs = {0};
    unsigned kinds = 0;

    for (size_t i = 0; result->by & BY_FINE && i < result_counter_count(result); i++)
        kinds |= KIND_BIT(kind_of(result_counter(result, i).name));
    for (enum kind kind = 0; kind < KINDS; kind++) {
        char glob[VMT_NAME_LIMIT];

        snprintf(glob, sizeof(glob), "%s*", kind_group(kind)->prefix);
        if (kinds & KIND_BIT(kind) && !kind_group(kind)->traits.has_place && kind != KIND_SPEC)
            strings_append(&globs, glob);
    }
    list_fact(document, "", "counters with no place", &globs);
    strings_clear(&globs);
}

void summary_amount(const struct summary *summary, const char *counter, uint64_t amount)
{
    if (result_is_estimate(summary->result, counter))
        document_estimate(summary->document, "", amount, kind_unit(counter) == UNIT_NANOSECONDS);
    else if (kind_unit(counter) == UNIT_NANOSECONDS)
        document_time(summary->document, amount);
    else
        document_count(summary->document, amount);
}

void summary_total(const struct summary *summary, const char *format, ...)
{
    char name[2 * VMT_NAME_LIMIT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);

    uint64_t total = result_total(summary->result, name);
    if (total || coverage_has(summary->coverage, name))
        summary_amount(summary, name, total);
    else
        document_unknown(summary->document);
}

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
        if (folded)
            document_fold(document);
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

void summary_build(struct document *document, const struct result *result,
                   const struct summary_room *room)
{
    struct coverage *coverage = coverage_new(result);
    struct summary summary = {document, result, coverage, *room};

    document->title = "vmtally report";
    summary_facts(document, result, "");
    placeless_fact(document, result);
    for (size_t i = 0; i < result->problems.count; i++)
        strings_append(&document->warnings, result->problems.items[i].text);

    document->chapter = CHAPTER_TOTALS;
    list_estimates(&summary);
    list_counters(&summary, "Events", KIND_BIT(KIND_EVENT) | KIND_BIT(KIND_EXCEPTION), false);
    list_counters(&summary, "Rare events", KIND_BIT(KIND_RARE), false);
    list_plain_groups(&summary, true);
    summary_gil(&summary);
    document->chapter = CHAPTER_INTERPRETER;
    summary_opcodes(&summary);
    summary_specialization(&summary);
    summary_gc(&summary);
    list_plain_groups(&summary, false);
    document->chapter = CHAPTER_TOTALS;
    summary_matrix(&summary);
    summary_places(&summary);
    if (room->pictures && result->by & BY_STACK)
        document_check(document, flame_of_result(result, &document->flame));
    document->chapter = CHAPTER_SOURCE;
    if (room->pictures)
        summary_sources(&summary);

    if (!document->table_count)
        document_fact(document, "counts: none above 0");
    coverage_free(coverage);
}
