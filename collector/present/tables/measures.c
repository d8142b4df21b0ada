#include "present/tables/measures.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/buckets.h"
#include "model/coverage.h"

enum rank {
    RANK_TIME,
    RANK_BYTECODES,
    RANK_MISSES,
    RANK_LEADS, /* the first figure of a topic */
    RANK_COUNTS,
    RANK_OUTCOMES,
    RANK_OTHER_UNITS
};

/* The topic whose first figure has the counter, or NULL. */
static const struct topic *topic_led_by(const char *counter)
{
    for (const struct topic *topic = topics; topic->title; topic++) {
        if (topic_level(topic, 0, counter) != LEVELS)
            return topic;
    }
    return NULL;
}

static struct measure measure_of(const char *counter)
{
    struct measure measure = {.name = counter, .counter = counter, .unit = kind_unit(counter)};

    measure.rank = measure.unit == UNIT_COUNT ? RANK_COUNTS : RANK_OTHER_UNITS;
    if (topic_led_by(counter))
        measure.rank = RANK_LEADS;
    if (strcmp(counter, KIND_CPU_TIME) == 0) {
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

/* An outcome is read at the fullest of its levels. `sizes` is by counter. */
static void insert_outcome(struct measures *measures, const struct topic *topic,
                           const struct result *result, const uint64_t *sizes)
{
    struct measure measure = {.name = topic->outcome, .outcome = topic};
    double sums[LEVELS + 1] = {0};

    for (size_t i = 0; i < result_counter_count(result); i++)
        sums[topic_level(topic, 0, result_counter(result, i).name)] += (double)sizes[i];
    for (enum level level = 0; level < LEVELS; level++) {
        if (sums[level] > sums[measure.level])
            measure.level = level;
    }
    measure.rank = strcmp(topic->outcome, "misses") == 0 ? RANK_MISSES : RANK_OUTCOMES;
    if (sums[measure.level] > 0)
        insert(measures, &measure);
}

/* Adds the measures of `result` that `other` has counted too. */
static void choose_from(struct measures *measures, const struct result *result,
                        const struct result *other)
{
    uint64_t *sizes = memory_alloc(result_counter_count(result), sizeof(*sizes));
    struct coverage *coverage = coverage_new(other);

    for (size_t i = 0; i < result_counter_count(result); i++) {
        const char *name = result_counter(result, i).name;
        const struct topic *topic = topic_led_by(name);
        struct measure measure = measure_of(name);

        if (result_total(other, name) || coverage_has(coverage, name))
            sizes[i] = measure.size = result_attributed(result, i);
        measure.estimated = result_is_estimate(result, name);
        if (measure.size && !(topic && topic->outcome) && kind_traits(name).has_place &&
            !bucket_of_counter(name))
            insert(measures, &measure);
    }
    for (const struct topic *topic = topics; topic->title; topic++) {
        if (topic->outcome)
            insert_outcome(measures, topic, result, sizes);
    }
    coverage_free(coverage);
    free(sizes);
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
    return topic_level(measure->outcome, 0, counter) == measure->level;
}

const char *measures_name_of(const struct measures *measures, const char *counter)
{
    for (const struct measure *one = measures->items; one < measures->items + measures->count;
         one++) {
        if (one->counter ? holds(one, counter) : topic_level(one->outcome, 0, counter) != LEVELS)
            return one->name;
    }
    return NULL;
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
