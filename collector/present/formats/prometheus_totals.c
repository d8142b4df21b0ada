#include "present/formats/prometheus_totals.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "model/opcodes.h"
#include "present/formats/stack_text.h"

#define LABEL_DEPTH 64

static bool has_metric(const char *counter)
{
    return kind_group(kind_of(counter))->metric[0] != '\0';
}

/* To Prometheus an empty label is no label, so keys that differ only in that way,
 * or only before they are made printable, must be one row. */
static void make_labels(const struct key *key, unsigned by, struct key *labels,
                        char *texts[KEY_FIELDS])
{
    *labels = (struct key){0};
    for (size_t i = 0; i < KEY_FIELDS; i++) {
        const struct key_field *field = &key_fields[i];

        if (!(key->by & field->by) || !(by & field->by) || field->type == KEY_STACK)
            continue;
        if (field->type == KEY_NUMBER) {
            key_set_number(labels, field, key_number(key, field));
        } else {
            texts[i] = text_printable_copy(key_text(key, field));
            key_set_text(labels, field, texts[i]);
        }
        if (texts[i] ? texts[i][0] : key_number(key, field))
            labels->by = by;
    }
}

struct labelling {
    struct stack_text text;
    struct stacks labels;
};

/* For the same reason a stack becomes a single frame, whose function is the label. */
static int label_stack(struct labelling *labelling, const struct key *key, unsigned by,
                       struct key *labels)
{
    const char *text = key->stack ? stack_text_of(&labelling->text, key->stack, LABEL_DEPTH) : "";

    if (text[0])
        labels->by = by;
    return stacks_push(&labelling->labels, NULL, &(struct stack_frame){.function = text},
                       &labels->stack);
}

static int add_row(struct result *totals, const struct result *result, const struct row *row,
                   size_t row_limit, struct labelling *labelling)
{
    char *texts[KEY_FIELDS] = {0};
    struct key labels;
    int err = 0;

    make_labels(&row->key, totals->by, &labels, texts);
    if (totals->by & BY_STACK)
        err = label_stack(labelling, &row->key, totals->by, &labels);

    bool admitted = !err && labels.by &&
                    (result_row_count(totals) < row_limit || result_find_row(totals, &labels));

    for (uint32_t i = 0; admitted && !err && i < row->cell_count; i++) {
        const char *name = result_counter(result, row->cells[i].counter).name;

        if (has_metric(name))
            err = result_add_row(totals, &labels, name, row->cells[i].value);
    }
    for (size_t i = 0; i < KEY_FIELDS; i++)
        free(texts[i]);
    return err;
}

/* A counter that one interval has counted and another has lacked is short. */
static void note_shortfall(struct result *totals)
{
    struct coverage *coverage = coverage_new(totals);

    for (size_t i = 0; i < result_counter_count(totals); i++) {
        struct counter counter = result_counter(totals, i);

        totals->exact &= !counter.total || !coverage_lacks(coverage, counter.name);
    }
    coverage_free(coverage);
}

/* What an interval has kept may be freed in the next, so intervals do not add up. */
static void forget_live_bytes(struct result *totals)
{
    struct result *live = result_new();

    result_add(live, KIND_LIVE_BYTES, result_total(totals, KIND_LIVE_BYTES));
    for (size_t i = 0; i < result_row_count(totals); i++) {
        const struct row *row = result_row(totals, i);

        result_add_row(live, &row->key, KIND_LIVE_BYTES,
                       row_value_named(totals, row, KIND_LIVE_BYTES));
    }
    result_subtract(totals, live);
    result_free(live);
}

int prometheus_add(struct result *totals, const struct result *result, size_t row_limit)
{
    uint64_t nanoseconds = totals->nanoseconds;
    unsigned by = totals->by ? totals->by : result->by;
    uint64_t samples = totals->samples;
    uint64_t lost_samples = totals->lost_samples;
    bool exact = totals->exact;
    struct labelling labelling = {0};
    struct strings unavailable = {0};
    int err = 0;

    forget_live_bytes(totals);
    strings_insert_all(&unavailable, &totals->unavailable);
    result_describe_as(totals, result);
    strings_insert_all(&totals->unavailable, &unavailable);
    totals->nanoseconds += nanoseconds;
    totals->samples += samples;
    totals->lost_samples += lost_samples;
    totals->by = by & BY_STACK ? by & ~BY_PLACE : by; /* a stack names its place */
    totals->exact &= exact;
    for (size_t i = 0; !err && i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (has_metric(counter.name))
            err = result_add(totals, counter.name, counter.total);
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++)
        err = add_row(totals, result, result_row(result, i), row_limit, &labelling);
    stack_text_release(&labelling.text);
    stacks_clear(&labelling.labels);
    strings_clear(&unavailable);
    note_shortfall(totals);
    return err;
}

struct zeros {
    struct result *totals;
    struct coverage *coverage;
};

static int add_zero(const struct vmt_counter *counter, void *context)
{
    const struct zeros *zeros = context;

    if (kind_is_breakdown(kind_of(counter->name)) || !coverage_has(zeros->coverage, counter->name))
        return 0;
    return result_add(zeros->totals, counter->name, 0);
}

int prometheus_add_zeros(struct result *totals)
{
    struct zeros zeros = {totals, coverage_new(totals)};
    int err = opcodes_visit_counters(add_zero, &zeros);

    coverage_free(zeros.coverage);
    return err;
}
