#include "present/tables/facts.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "model/kind.h"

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
                  seconds, started, result->exact ? "" : " (not exact)");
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

    if (!result_has_samples(result))
        return;
    document_fact(document, "%ssamples: %s, and %s lost; ~ marks an estimate", prefix,
                  text_count(samples, result->samples), text_count(lost, result->lost_samples));
}

void facts_add_brief(struct document *document, const struct result *result, const char *prefix)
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

void facts_add(struct document *document, const struct result *result, const char *prefix)
{
    facts_add_brief(document, result, prefix);
    if (result->hosts.count > 1)
        list_fact(document, prefix, "hosts", &result->hosts);
    list_fact(document, prefix, "labels", &result->labels);
    list_fact(document, prefix, "selected", &result->selected);
    unavailable_fact(document, result, prefix);
    if (result->tier2)
        document_fact(document, "%stier 2: on; what ran as uops is not counted", prefix);
}

void facts_add_placeless(struct document *document, const struct result *result)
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
