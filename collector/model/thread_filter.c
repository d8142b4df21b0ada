#include "model/thread_filter.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/kind.h"

/* A name can itself look like a glob, as "worker[0]" does. */
static bool matches(const char *glob, uint32_t tid, const char *name)
{
    char id[sizeof("4294967295")];

    snprintf(id, sizeof(id), "%u", tid);
    return strcmp(glob, name) == 0 || !fnmatch(glob, name, 0) || (tid && !fnmatch(glob, id, 0));
}

static bool keeps_thread(void *glob, struct timeline_thread *thread)
{
    return matches(glob, thread->tid, thread->name);
}

static uint64_t timeline_total(const struct timeline *timeline, const char *counter)
{
    uint64_t ns = 0;

    FOR_EACH_SPAN (timeline)
        ns += strcmp(state_counter(span->state), counter) == 0 ? span->ns : 0;
    return ns;
}

/* `to` has the rows and the timeline, which keeps the time of rows that a view has dropped.
 * A counter that only other threads have is 0 in it. */
static void add_totals(struct result *to, const struct result *from, const bool *has_threads)
{
    for (size_t i = 0, number; i < result_counter_count(from); i++) {
        const struct counter counter = result_counter(from, i);
        uint64_t sum = result_find(to, counter.name, &number) ? result_attributed(to, number) : 0;

        if (to->timeline &&
            (!strcmp(counter.name, KIND_CPU_TIME) || !strcmp(counter.name, KIND_WAIT_TIME)))
            sum = MAX(sum, timeline_total(to->timeline, counter.name));
        if (has_threads[i] || sum || !counter.total)
            result_add(to, counter.name, MIN(sum, counter.total));
        else
            strings_insert(&to->unavailable, counter.name);
    }
}

/* A result does not say which threads its lost samples are of. */
static void describe(const char *glob, const struct result *from, struct result *to)
{
    uint64_t all_ns = result_total(from, KIND_CPU_TIME);
    char *label = memory_printf("thread=%s", glob);

    result_add_label(to, label);
    free(label);
    if (all_ns)
        to->samples =
            (uint64_t)((unsigned __int128)from->samples * result_total(to, KIND_CPU_TIME) / all_ns);
    to->lost_samples = MIN(to->lost_samples, to->samples);
}

struct result *thread_filter_apply(const char *glob, const struct result *result)
{
    bool *has_threads = memory_alloc(result_counter_count(result), sizeof(bool));
    struct result *kept = result_new();

    result_describe_as(kept, result);
    kept->by = result->by;
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        if (!(row->key.by & BY_THREAD))
            continue;
        for (uint32_t j = 0; j < row->cell_count; j++)
            has_threads[row->cells[j].counter] = true;
        if (matches(glob, row->key.tid, row->key.thread))
            result_add_cells(kept, &row->key, result, row);
    }
    result_add_timeline(kept, result,
                        &(struct timeline_filter){keeps_thread, .context = (void *)glob});
    add_totals(kept, result, has_threads);
    free(has_threads);
    describe(glob, result, kept);
    if (result_row_count(kept))
        return kept;
    result_free(kept);
    return NULL;
}
