#include "present/tables/flame.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"

_Static_assert(MEASURES_LIMIT <= 64, "a finding's evidence has a bit for each measure");

/* These two give the root past a limit of the stacks, and then set `err`. */
static const struct stack *place_of(struct flame *flame, const struct key *key, int *err)
{
    const struct stack_frame frame = {key->file, key->function, key->first_line,
                                      .line = key_line(key)};
    const struct stack *node = NULL;

    if (!*err && key->by & BY_STACK)
        *err = stacks_add(&flame->nodes, key->stack, &node);
    else if (!*err && key->by & BY_PLACE)
        *err = stacks_push(&flame->nodes, NULL, &frame, &node);
    return *err ? NULL : node;
}

static const struct stack *with_reason(struct flame *flame, const struct stack *place,
                                       enum reason reason, int *err)
{
    const struct stack_frame frame = {.function = reason_names[reason].text};
    const struct stack *node;

    if (!place || place->depth == STACK_DEPTH_LIMIT)
        return place;
    *err = *err ?: stacks_push(&flame->nodes, place, &frame, &node);
    if (*err)
        return NULL;
    flame->reasons[reason] = node->frame;
    return node;
}

static void add_amount(struct flame_side *side, const struct stack *node, uint32_t measure,
                       uint64_t value)
{
    if (node && value)
        ARRAY_APPEND(side->amounts, side->amount_count,
                     (struct flame_amount){flame_number(node), measure, (double)value});
}

static int add_row(struct flame *flame, struct flame_side *side, const struct result *result,
                   const struct row *row, const uint8_t *measure_of)
{
    int err = 0;
    const struct stack *place = place_of(flame, &row->key, &err);

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        const char *counter = result_counter(result, cell->counter).name;
        bool is_task = strcmp(counter, KIND_TASK_WAIT_TIME) == 0;
        const struct stack *node = place;

        if (row->key.detail[0] && (is_task || strcmp(counter, KIND_WAIT_TIME) == 0))
            node = with_reason(flame, place, reason_of(row->key.detail, is_task), &err);
        if (measure_of[cell->counter] != MEASURES_LIMIT)
            add_amount(side, node, measure_of[cell->counter], cell->value);
    }
    return err;
}

static int add_side(struct flame *flame, const struct result *result)
{
    struct flame_side *side = &flame->sides[flame->side_count++];
    uint8_t *measure_of = measures_index(&flame->measures, result);
    int err = 0;

    for (size_t i = 0; i < result_counter_count(result); i++) {
        if (measure_of[i] != MEASURES_LIMIT)
            side->totals[measure_of[i]] += (double)result_counter(result, i).total;
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++)
        err = add_row(flame, side, result, result_row(result, i), measure_of);
    flame->has_stacks = result->by & BY_STACK;
    free(measure_of);
    return err;
}

static int add_finding(struct flame *flame, const struct finding *finding)
{
    struct flame_finding link = {.basis = finding->is_of_wall_time ? "wall" : "cpu"};
    uint8_t *measure_of = measures_index(&flame->measures, finding->evidence);
    int err = finding->frame ? stacks_add_frame(&flame->nodes, finding->frame, &link.frame) : 0;

    for (size_t i = 0; i < result_counter_count(finding->evidence); i++) {
        if (measure_of[i] != MEASURES_LIMIT && result_counter(finding->evidence, i).total)
            link.evidence |= 1ULL << measure_of[i];
    }
    ARRAY_APPEND(flame->findings, flame->finding_count, link);
    free(measure_of);
    return err;
}

/* A span does not say which row it is a part of. So `delays` gets the reasons of the delays by
 * stack and detail, plus 1. */
#define REASON_PLUS_ONE "reason"

static int add_findings(struct flame *flame, const struct findings *findings, struct result *delays)
{
    int err = 0;

    for (size_t i = 0; !err && i < findings->count; i++)
        err = add_finding(flame, &findings->items[i]);
    flame->has_delays = findings->wall.is_known;
    flame->sides[0].totals[FLAME_DELAYS] = findings->wall.working_ns - findings->wall.cpu_ns;
    for (size_t i = 0; !err && i < findings->delay_count; i++) {
        const struct delay *delay = &findings->delays[i];
        struct key key = delay->row->key;
        const struct stack *place = place_of(flame, &key, &err);

        add_amount(&flame->sides[0], with_reason(flame, place, delay->reason, &err), FLAME_DELAYS,
                   delay->ns);
        key.by &= BY_STACK | BY_DETAIL;
        if (!err && !result_value(delays, &key, REASON_PLUS_ONE))
            err = result_add_row(delays, &key, REASON_PLUS_ONE, delay->reason + 1);
    }
    return err;
}

static int add_spans(struct flame *flame, const struct timeline *timeline,
                     const struct result *delays)
{
    int err = 0;

    flame->timeline = timeline;
    flame->spans = memory_alloc(timeline->span_count, sizeof(*flame->spans));
    for (size_t i = 0; !err && i < timeline->span_count; i++) {
        const struct timeline_span *span = &timeline->spans[i];
        const struct key key = {.by = (span->stack ? BY_STACK : 0) | BY_DETAIL,
                                .stack = span->stack,
                                .detail = span->detail};
        const struct stack *node = place_of(flame, &key, &err);

        if (span->state >= STATE_WAITING) {
            uint64_t reason = result_value(delays, &key, REASON_PLUS_ONE);

            node =
                with_reason(flame, node, reason ? reason - 1 : span->state - STATE_WAITING, &err);
            flame->spans[i].is_idle = flame->has_delays && !reason;
        }
        flame->spans[i].node = flame_number(node);
    }
    return err;
}

static int compare_amounts(const void *left, const void *right)
{
    const struct flame_amount *a = left, *b = right;

    return COMPARE(a->measure, b->measure) ?: COMPARE(a->node, b->node);
}

static void merge_amounts(struct flame_side *side)
{
    struct flame_amount *last = side->amounts;

    if (!side->amount_count)
        return;
    qsort(side->amounts, side->amount_count, sizeof(*last), compare_amounts);
    for (size_t i = 1; i < side->amount_count; i++) {
        if (compare_amounts(last, &side->amounts[i]))
            *++last = side->amounts[i];
        else
            last->value += side->amounts[i].value;
    }
    side->amount_count = (size_t)(last - side->amounts) + 1;
}

static void finish(struct flame *flame)
{
    for (size_t i = 0; i < flame->side_count; i++)
        merge_amounts(&flame->sides[i]);
    flame->ownership = ownership_find(&flame->nodes, &(struct strings){0});
}

int flame_of_result(struct flame *flame, const struct result *result,
                    const struct findings *findings)
{
    struct result *delays = result_new();

    measures_choose(&flame->measures, result, NULL);

    int err = add_side(flame, result);
    if (!err && findings)
        err = add_findings(flame, findings, delays);
    if (!err && result->timeline && result->timeline->span_count && flame->has_stacks)
        err = add_spans(flame, result->timeline, delays);
    finish(flame);
    result_free(delays);
    return err;
}

int flame_of_pair(struct flame *flame, const struct result *base, const struct result *head)
{
    measures_choose(&flame->measures, base, head);

    int err = add_side(flame, base) ?: add_side(flame, head);
    finish(flame);
    return err;
}

void flame_release(struct flame *flame)
{
    stacks_clear(&flame->nodes);
    ownership_release(&flame->ownership);
    for (size_t i = 0; i < flame->side_count; i++)
        free(flame->sides[i].amounts);
    free(flame->findings);
    free(flame->spans);
}
