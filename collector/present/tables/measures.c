#include "present/tables/measures.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "model/buckets.h"
#include "model/coverage.h"
#include "present/tables/topics.h"

enum rank {
    RANK_TIME,
    RANK_BYTECODES,
    RANK_MISSES,
    RANK_LEADS, /* the first figure of a topic */
    RANK_COUNTS,
    RANK_OUTCOMES,
    RANK_OTHER_UNITS
};

/* An outcome is counted up to three times over, and is read at the fullest of these levels. */
static const struct outcome {
    const char *name;
    const char *aspect;
    enum rank rank;
    enum kind forms; /* its breakdowns, or KINDS */
    enum kind reasons;
} outcomes[] = {
    {"misses", "miss", RANK_MISSES, KIND_FORM_MISS, KIND_MISS_REASON},
    {"deopts", "deopt", RANK_OUTCOMES, KINDS, KINDS},
    {"failures", "failure", RANK_OUTCOMES, KINDS, KIND_FAILURE_REASON},
};

static const struct outcome *outcome_of(const char *counter)
{
    enum kind kind = kind_of(counter);

    for (const struct outcome *one = outcomes; one < outcomes + ARRAY_LENGTH(outcomes); one++) {
        if (kind == one->forms || kind == one->reasons ||
            (kind == KIND_SPEC && strcmp(strrchr(counter, '.') + 1, one->aspect) == 0))
            return one;
    }
    return NULL;
}

static struct measure measure_of(const char *counter)
{
    struct measure measure = {.name = counter, .counter = counter, .unit = kind_unit(counter)};

    measure.rank = measure.unit == UNIT_COUNT ? RANK_COUNTS : RANK_OTHER_UNITS;
    for (size_t i = 0; topic_at(i); i++) {
        if (topic_level(topic_at(i), 0, counter) != LEVELS)
            measure.rank = RANK_LEADS;
    }
    if (strcmp(counter, "time.cpu_ns") == 0) {
        measure.name = "time";
        measure.rank = RANK_TIME;
    } else if (strcmp(counter, "bytecode.executed") == 0) {
        measure.name = "bytecodes";
        measure.rank = RANK_BYTECODES;
    }
    return measure;
}

static bool precedes(const struct measure *a, const struct measure *b)
{
    return a->rank != b->rank ? a->rank < b->rank : a->size > b->size;
}

/* Keeps the order; the last one falls off a full list. */
static void insert(struct measures *measures, const struct measure *measure)
{
    size_t place = 0;

    for (size_t i = 0; i < measures->count; i++) {
        if (strcmp(measures->items[i].name, measure->name) == 0) {
            measures->items[i].estimated |= measure->estimated;
            return;
        }
        place += !precedes(measure, &measures->items[i]);
    }
    if (place == MEASURES_LIMIT)
        return;
    measures->count += measures->count < MEASURES_LIMIT;
    memmove(&measures->items[place + 1], &measures->items[place],
            (measures->count - 1 - place) * sizeof(*measure));
    measures->items[place] = *measure;
}

static void insert_outcome(struct measures *measures, const struct outcome *outcome,
                           const double sizes[KINDS + 1])
{
    enum kind level = KIND_SPEC;

    if (sizes[outcome->forms] > sizes[level])
        level = outcome->forms;
    if (sizes[outcome->reasons] > sizes[level])
        level = outcome->reasons;
    if (sizes[level] > 0)
        insert(measures, &(struct measure){.name = outcome->name,
                                           .outcome = outcome,
                                           .level = level,
                                           .rank = outcome->rank});
}

/* Adds the measures of `result` that `other` has counted too. */
static void choose_from(struct measures *measures, const struct result *result,
                        const struct result *other)
{
    double sizes[ARRAY_LENGTH(outcomes)][KINDS + 1] = {0};
    struct coverage *coverage = coverage_new(other);

    for (size_t i = 0; i < result_counter_count(result); i++) {
        const char *name = result_counter(result, i).name;
        const struct outcome *outcome = outcome_of(name);
        struct measure measure = measure_of(name);

        measure.size = result_attributed(result, i);
        measure.estimated = result_is_estimate(result, name);
        if (!measure.size || !(result_total(other, name) || coverage_has(coverage, name)))
            continue;
        if (outcome)
            sizes[outcome - outcomes][kind_of(name)] += (double)measure.size;
        else if (kind_traits(name).has_place && !bucket_of_counter(name))
            insert(measures, &measure);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
        insert_outcome(measures, &outcomes[i], sizes[i]);
    coverage_free(coverage);
}

void measures_choose(struct measures *measures, const struct result *first,
                     const struct result *second)
{
    measures->count = 0;
    choose_from(measures, first, second ? second : first);
    if (second)
        choose_from(measures, second, first);
}

static bool holds(const struct measure *measure, const char *counter)
{
    if (measure->counter)
        return strcmp(measure->counter, counter) == 0;
    return kind_of(counter) == measure->level && outcome_of(counter) == measure->outcome;
}

uint8_t *measures_index(const struct measures *measures, const struct result *result)
{
    uint8_t *index = memory_alloc(result_counter_count(result), 1);

    for (size_t i = 0; i < result_counter_count(result); i++) {
        index[i] = MEASURES_LIMIT;
        for (size_t j = 0; j < measures->count; j++) {
            if (holds(&measures->items[j], result_counter(result, i).name))
                index[i] = (uint8_t)j;
        }
    }
    return index;
}
