#include "present/tables/figures.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/buckets.h"

#define USE(figure, level) (1U << ((figure) * LEVELS + (level)))
#define USES(figure) (USE((figure) + 1, 0) - USE(figure, 0))
_Static_assert((FIGURES + 1) * LEVELS <= 32, "the uses of a counter fit 32 bits");

struct sums {
    uint64_t of[FIGURES][LEVELS];
};

static const char *name_of(const struct figures *figures, size_t counter)
{
    return result_counter(figures->summary->result, counter).name;
}

static void add_cell(const struct figures *figures, struct sums *sums, size_t counter,
                     uint64_t value)
{
    for (uint32_t uses = value ? figures->uses[counter] : 0; uses; uses &= uses - 1) {
        size_t figure = (size_t)__builtin_ctz(uses) / LEVELS;
        uint64_t *sum = &sums->of[figure][__builtin_ctz(uses) % LEVELS];

        if (figures->topic->figures[figure].type == FIGURE_LONGEST)
            *sum =
                MAX(*sum, (uint64_t)(bucket_of_counter(name_of(figures, counter)) - buckets) + 1);
        else
            *sum = document_sum(figures->summary->document, *sum, value);
    }
}

/* A selection may hold any of the levels, so the fullest one is the amount. */
static struct amounts amounts_of(const struct sums *sums)
{
    struct amounts amounts = {0};

    for (size_t i = 0; i < FIGURES; i++) {
        for (enum level level = 0; level < LEVELS; level++)
            amounts.of[i] = MAX(amounts.of[i], sums->of[i][level]);
    }
    return amounts;
}

static uint32_t uses_of(const struct topic *topic, const char *counter)
{
    uint32_t uses = 0;

    for (size_t i = 0; i < FIGURES; i++) {
        enum level level = topic_level(topic, i, counter);

        if (level != LEVELS &&
            (topic->figures[i].type != FIGURE_LONGEST || bucket_of_counter(counter)))
            uses |= USE(i, level);
    }
    return uses;
}

static void choose_shown(struct figures *figures, uint32_t placed_uses)
{
    for (size_t i = 0; i < FIGURES; i++) {
        const struct figure *figure = &figures->topic->figures[i];

        if (figure->type == FIGURE_EACH)
            figures->shown[i] = figures->shown[0] && figures->shown[1];
        else if (figure->type == FIGURE_PART)
            figures->shown[i] = result_is_estimate(figures->summary->result, figure->globs[0]);
        else
            figures->shown[i] = placed_uses & USES(i);
        if (figures->shown[i] && figure->type == FIGURE_AMOUNT)
            figures->lead = MIN(figures->lead, i);
    }
}

bool figures_open(struct figures *figures, const struct summary *summary, const struct topic *topic,
                  const bool *placed)
{
    size_t count = result_counter_count(summary->result);
    uint32_t placed_uses = 0;
    struct sums sums = {0};

    *figures = (struct figures){summary, topic, .lead = FIGURES};
    figures->uses = memory_alloc(count, sizeof(*figures->uses));
    for (size_t i = 0; i < count; i++) {
        figures->uses[i] = uses_of(topic, name_of(figures, i));
        placed_uses |= placed[i] ? figures->uses[i] : 0;
    }
    choose_shown(figures, placed_uses);
    if (figures->lead == FIGURES) {
        figures_release(figures);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        add_cell(figures, &sums, i, result_counter(summary->result, i).total);
    figures->totals = amounts_of(&sums);
    return true;
}

void figures_release(struct figures *figures)
{
    free(figures->uses);
    figures->uses = NULL;
}

bool figures_cover(const struct figures *figures, size_t counter)
{
    for (size_t i = 0; i < FIGURES; i++) {
        if (figures->uses[counter] & USES(i) && figures->shown[i] &&
            !figures->topic->figures[i].alone)
            return true;
    }
    return false;
}

struct amounts figures_of_row(const struct figures *figures, const struct row *row)
{
    struct sums sums = {0};

    for (uint32_t i = 0; row && (row->key.by & BY_FINE) && i < row->cell_count; i++)
        add_cell(figures, &sums, row->cells[i].counter, row->cells[i].value);
    return amounts_of(&sums);
}

struct ranking figures_rank(const struct figures *figures, const struct result *result,
                            size_t figure)
{
    struct ranking rows = {0};

    for (size_t i = 0; result && i < result_row_count(result); i++) {
        struct amounts amounts = figures_of_row(figures, result_row(result, i));
        struct rank rank = {.index = i, .value = amounts.of[figure]};

        for (size_t j = 0; j < FIGURES; j++) {
            if (j != figure && figures->topic->figures[j].type == FIGURE_AMOUNT)
                rank.second = MAX(rank.second, amounts.of[j]);
        }
        if (rank.value || rank.second)
            ranking_append(&rows, rank);
    }
    ranking_sort(figures->summary, &rows);
    return rows;
}

static const char *heading_of(const struct figures *figures, const struct figure *figure)
{
    if (figure->heading)
        return figure->heading;
    return result_is_estimate(figures->summary->result, figure->globs[0])
               ? "estimate"
               : kind_unit_name(kind_unit(figure->globs[0]));
}

void figures_add_columns(const struct figures *figures, const char *lead_heading)
{
    struct document *document = figures->summary->document;

    for (size_t i = 0; i < FIGURES; i++) {
        const struct figure *figure = &figures->topic->figures[i];
        bool leads = i == figures->lead;

        if (!figures->shown[i])
            continue;
        document_column(document, figure->type == FIGURE_PART ? COLUMN_RATE : COLUMN_NUMBER,
                        leads && lead_heading ? lead_heading : heading_of(figures, figure));
        if (leads)
            document_column(document, COLUMN_BAR, "share");
    }
}

void figures_add_lead(const struct figures *figures, uint64_t amount)
{
    summary_amount(figures->summary, figures->topic->figures[figures->lead].globs[0], amount);
    document_share(figures->summary->document, (double)amount,
                   (double)figures->totals.of[figures->lead]);
}

void figures_add_entries(const struct figures *figures, const struct amounts *amounts)
{
    struct document *document = figures->summary->document;

    for (size_t i = 0; i < FIGURES; i++) {
        const struct figure *figure = &figures->topic->figures[i];

        if (!figures->shown[i])
            continue;
        if (i == figures->lead)
            figures_add_lead(figures, amounts->of[i]);
        else if (figure->type == FIGURE_AMOUNT)
            summary_amount(figures->summary, figure->globs[0], amounts->of[i]);
        else if (figure->type == FIGURE_PART)
            document_share(document, (double)amounts->of[i], (double)amounts->of[0]);
        else if (figure->type == FIGURE_EACH)
            document_mean_time(document, amounts->of[0], amounts->of[1]);
        else if (amounts->of[i])
            document_bucket(document, &buckets[amounts->of[i] - 1]);
        else
            document_unknown(document);
    }
}
