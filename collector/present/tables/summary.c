#include "present/tables/summary.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"

void summary_amount(const struct summary *summary, const char *counter, uint64_t amount)
{
    document_amount(summary->document, amount, kind_unit(counter),
                    result_is_estimate(summary->result, counter));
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

void ranking_append(struct ranking *ranking, struct rank rank)
{
    ARRAY_APPEND(ranking->ranks, ranking->count, rank);
    ranking->sum += (double)rank.value;
}

void ranking_add(struct ranking *ranking, size_t index, uint64_t value)
{
    ranking_append(ranking, (struct rank){.index = index, .value = value});
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;

    if (a->value != b->value)
        return COMPARE(b->value, a->value);
    return a->second != b->second ? COMPARE(b->second, a->second) : COMPARE(a->index, b->index);
}

void ranking_sort(const struct summary *summary, struct ranking *ranking)
{
    if (ranking->count)
        qsort(ranking->ranks, ranking->count, sizeof(*ranking->ranks), compare_ranks);
    ranking->shown = MIN(ranking->count, summary->document->options.rows);
}

void ranking_release(struct ranking *ranking)
{
    free(ranking->ranks);
    *ranking = (struct ranking){0};
}

struct ranking ranking_of_kinds(const struct summary *summary, unsigned kinds)
{
    struct ranking ranking = {0};

    for (size_t i = 0; i < result_counter_count(summary->result); i++) {
        struct counter counter = result_counter(summary->result, i);

        if (kinds & KIND_BIT(kind_of(counter.name)))
            ranking_add(&ranking, i, counter.total);
    }
    ranking_sort(summary, &ranking);
    return ranking;
}

void ranking_split(const struct summary *summary, const struct ranking *ranking, size_t place,
                   struct name_parts *parts)
{
    kind_split(result_counter(summary->result, ranking->ranks[place].index).name, parts);
}
