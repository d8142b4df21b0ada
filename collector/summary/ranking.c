#include "summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"

void ranking_add(const struct summary *summary, struct ranking *ranking, size_t index,
                 uint64_t value)
{
    struct rank *ranks = array_grow(ranking->ranks, ranking->count, sizeof(*ranks));

    if (!ranks) {
        document_check(summary->document, -ENOMEM);
        return;
    }
    ranks[ranking->count++] = (struct rank){index, value};
    ranking->ranks = ranks;
    ranking->sum += (double)value;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;

    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->index, b->index);
}

void ranking_sort(const struct summary *summary, struct ranking *ranking)
{
    if (ranking->count)
        qsort(ranking->ranks, ranking->count, sizeof(*ranking->ranks), compare_ranks);
    ranking->shown = MIN(ranking->count, summary->room.rows);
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
            ranking_add(summary, &ranking, i, counter.total);
    }
    ranking_sort(summary, &ranking);
    return ranking;
}

void ranking_split(const struct summary *summary, const struct ranking *ranking, size_t place,
                   struct name_parts *parts)
{
    kind_split(result_counter(summary->result, ranking->ranks[place].index).name, parts);
}
