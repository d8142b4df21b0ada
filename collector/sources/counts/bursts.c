#include "sources/counts/bursts.h"

#include <stdlib.h>

#include "base/memory.h"

struct scaling {
    struct result *result;
    bool *is_scaled; /* by counter number */
};

static int mark_counter(const struct vmt_counter *counter, void *context)
{
    const struct scaling *scaling = context;
    size_t number;

    if (counter->wants.words[0] & VMT_WANTS_IN_BURSTS &&
        result_find(scaling->result, counter->name, &number)) {
        scaling->is_scaled[number] = true;
        strings_insert(&scaling->result->estimated, counter->name);
    }
    return 0;
}

int bursts_scale(struct result *result, struct burst_times times)
{
    size_t counters = result_counter_count(result);
    struct scaling scaling = {result, memory_alloc(counters, sizeof(bool))};
    /* How many went uncounted for each that was counted. */
    double more = times.on_ns && times.all_ns > times.on_ns
                      ? (double)(times.all_ns - times.on_ns) / (double)times.on_ns
                      : 0;
    int err = vmt_counters_list(&vmt_builtin_layout, false, mark_counter, &scaling);

    for (size_t i = 0; !err && i < counters; i++) {
        struct counter counter = result_counter(result, i);

        if (scaling.is_scaled[i])
            err = result_add(result, counter.name, (uint64_t)((double)counter.total * more));
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (uint32_t j = 0; !err && j < row->cell_count; j++) {
            struct cell cell = row->cells[j];

            if (scaling.is_scaled[cell.counter])
                err = result_add_row(result, &row->key, result_counter(result, cell.counter).name,
                                     (uint64_t)((double)cell.value * more));
        }
    }
    free(scaling.is_scaled);
    return err;
}
