#include "model/timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"

#define KNOWN_THREADS 16384 /* any later one goes straight to the pool */
#define FEWEST_THREADS 32   /* keep their rows, however many spans there are */
#define FEWEST_SLICES 128   /* of the resolution in the length, before anything else is given up */
#define JITTER_US 200       /* of the samples of a thread that runs without a break */

static const struct timeline_thread pool = {.name = ""};

struct reason_names state_names(enum thread_state state)
{
    static const struct reason_names running[STATE_WAITING] = {
        [STATE_RUNNING] = {"running", "running"},
        [STATE_HOLDING_GIL] = {"holding_gil", "running with the GIL"},
        [STATE_COLLECTING] = {"collecting", "collecting garbage"},
        [STATE_COUNTING] = {"counting", "counting for vmtally"},
    };

    return state < STATE_WAITING ? running[state] : reason_names[state - STATE_WAITING];
}

const char *state_counter(enum thread_state state)
{
    return state < STATE_WAITING ? KIND_CPU_TIME : KIND_WAIT_TIME;
}

struct timeline *timeline_new(struct stacks *stacks, uint64_t start_us)
{
    struct timeline *timeline = memory_alloc(1, sizeof(*timeline));

    *timeline = (struct timeline){.start_us = start_us, .resolution_us = 1, .stacks = stacks};
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    interner_clear(&timeline->details);
    interner_clear(&timeline->names);
    interner_clear(&timeline->identities);
    free(timeline->threads);
    free(timeline->spans);
    free(timeline);
}

/* Our copy, or "" if there is no room for it. */
static const char *keep_text(struct interner *texts, size_t limit, const char *text)
{
    uint32_t number;

    if (!text || !text[0])
        return "";
    if (!interner_find(texts, text, strlen(text), &number)) {
        char *valid = text_valid_copy(text);

        text_shorten(valid, TIMELINE_TEXT_LIMIT);
        if (!interner_find(texts, valid, strlen(valid), &number))
            number = texts->count < limit ? interner_add(texts, valid, strlen(valid)) : UINT32_MAX;
        free(valid);
    }
    return number < texts->count ? texts->entries[number].bytes : "";
}

uint32_t timeline_add_thread(struct timeline *timeline, struct timeline_thread thread)
{
    const char *name = keep_text(&timeline->names, KNOWN_THREADS, thread.name);
    const uint64_t identity[] = {thread.pid, thread.tid, name[0] ? (uintptr_t)name : 0};
    uint32_t index;

    if (interner_find(&timeline->identities, identity, sizeof(identity), &index))
        return index;
    if (thread.tid ? timeline->thread_count >= KNOWN_THREADS : thread.pid || name[0])
        return timeline_add_thread(timeline, pool);
    ARRAY_APPEND(timeline->threads, timeline->thread_count,
                 (struct timeline_thread){thread.pid, thread.tid, .name = name});
    return interner_add(&timeline->identities, identity, sizeof(identity));
}

/* 0 for like spans: of one thread, state, detail and stack. */
static int compare_kinds(const struct timeline_span *a, const struct timeline_span *b)
{
    int order = COMPARE(a->thread, b->thread) ?: COMPARE(a->state, b->state);

    if (!order && a->detail != b->detail)
        order = strcmp(a->detail, b->detail);
    if (order || a->stack == b->stack)
        return order;
    return a->stack && b->stack ? stack_compare(a->stack, b->stack) : a->stack ? 1 : -1;
}

static int compare_times(const struct timeline_span *a, const struct timeline_span *b,
                         uint64_t slice_us)
{
    return COMPARE(a->from_us / slice_us, b->from_us / slice_us)
               ?: COMPARE((a->to_us - 1) / slice_us, (b->to_us - 1) / slice_us);
}

static int compare_to_merge(const void *a, const void *b, void *slice_us)
{
    return compare_kinds(a, b) ?: compare_times(a, b, *(const uint64_t *)slice_us);
}

/* Whether the thread did nothing else meanwhile, to within 2%. */
static bool is_solid(const struct timeline_span *span)
{
    uint64_t length = span->to_us - span->from_us, used = span->ns / 1000;

    return MAX(length, used) - MIN(length, used) <= length / 50;
}

static bool runs_on(const struct timeline_span *a, const struct timeline_span *b)
{
    return a->state < STATE_WAITING && is_solid(a) && is_solid(b) &&
           MAX(a->to_us, b->from_us) - MIN(a->to_us, b->from_us) <= JITTER_US;
}

/* Makes one of like spans that begin in the same slice of the resolution and end in the same, or of
 * which one runs on from the other. Returns whether there were any. */
static bool merge_spans(struct timeline *timeline)
{
    struct timeline_span *last = timeline->spans;
    const size_t count = timeline->span_count;

    if (!count)
        return false;
    qsort_r(last, count, sizeof(*last), compare_to_merge, &timeline->resolution_us);
    for (const struct timeline_span *next = last + 1; next < timeline->spans + count; next++) {
        if (compare_kinds(last, next) ||
            (compare_times(last, next, timeline->resolution_us) && !runs_on(last, next))) {
            *++last = *next;
            continue;
        }
        last->from_us = MIN(last->from_us, next->from_us);
        last->to_us = MAX(last->to_us, next->to_us);
        last->ns += next->ns;
    }
    timeline->span_count = (size_t)(last - timeline->spans) + 1;
    return timeline->span_count < count;
}

struct load {
    uint64_t running_ns, waiting_ns;
    struct timeline_thread *thread;
};

static int compare_threads(const struct timeline_thread *a, const struct timeline_thread *b)
{
    int order = COMPARE(!a->tid, !b->tid) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);

    return order ?: strcmp(a->name, b->name);
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    int order = COMPARE(b->running_ns, a->running_ns) ?: COMPARE(b->waiting_ns, a->waiting_ns);

    return order ?: compare_threads(a->thread, b->thread);
}

static int compare_by_thread(const void *left, const void *right)
{
    return compare_threads(((const struct load *)left)->thread,
                           ((const struct load *)right)->thread);
}

/* Those of the threads that have a span, in an array to free. */
static struct load *find_loads(const struct timeline *timeline, size_t *count)
{
    struct load *loads = memory_alloc(timeline->thread_count, sizeof(*loads));

    FOR_EACH_SPAN (timeline) {
        struct load *load = &loads[span->thread];

        load->thread = &timeline->threads[span->thread];
        *(span->state < STATE_WAITING ? &load->running_ns : &load->waiting_ns) += span->ns;
    }
    *count = 0;
    for (size_t i = 0; i < timeline->thread_count; i++) {
        if (loads[i].thread)
            loads[(*count)++] = loads[i];
    }
    return loads;
}

/* Leaves their rows to that share of the threads, or to `fewest`. Returns whether any lost its. */
static bool pool_threads(struct timeline *timeline, double share, size_t fewest)
{
    const uint32_t pool_index = timeline_add_thread(timeline, pool);
    size_t count, rows = 0;
    struct load *loads = find_loads(timeline, &count);
    const size_t kept = MAX((size_t)((double)count * share), fewest);

    qsort(loads, count, sizeof(*loads), compare_busiest_first);
    for (size_t i = 0; i < count; i++)
        loads[i].thread->is_pooled = loads[i].thread->tid && ++rows > kept;
    FOR_EACH_SPAN (timeline)
        span->thread = timeline->threads[span->thread].is_pooled ? pool_index : span->thread;
    free(loads);
    return rows > kept;
}

static bool has_place(const struct timeline_span *span)
{
    return span->stack || span->detail[0];
}

/* Samples all weigh the same. The last digits of their times favour no thread or phase. */
static int compare_lightest_first(const void *left, const void *right)
{
    const struct timeline_span *a = left, *b = right;
    int order = COMPARE(has_place(b), has_place(a)) ?: COMPARE(a->ns, b->ns);

    return order ?: COMPARE(a->from_us % 256, b->from_us % 256);
}

/* Takes the stack and the detail from an eighth of the spans. Returns whether any had one. */
static bool drop_places(struct timeline *timeline)
{
    struct timeline_span *spans = timeline->spans;

    qsort(spans, timeline->span_count, sizeof(*spans), compare_lightest_first);
    if (!has_place(spans))
        return false;
    for (size_t i = 0; i < timeline->span_count / 8; i++) {
        spans[i].stack = NULL;
        spans[i].detail = "";
    }
    return true;
}

static void reduce(struct timeline *timeline)
{
    merge_spans(timeline);
    while (timeline->span_count > TIMELINE_SPANS_LIMIT) {
        if (timeline->length_us / timeline->resolution_us / 2 >= FEWEST_SLICES ||
            !(pool_threads(timeline, 0.5, FEWEST_THREADS) || drop_places(timeline)))
            timeline->resolution_us *= 2;
        merge_spans(timeline);
    }
}

void timeline_add(struct timeline *timeline, struct timeline_span span)
{
    if (timeline->threads[span.thread].is_pooled)
        span.thread = timeline_add_thread(timeline, pool);
    if (span.stack && stacks_add(timeline->stacks, span.stack, &span.stack))
        span.stack = NULL;
    span.detail = keep_text(&timeline->details, TIMELINE_DETAILS_LIMIT, span.detail);
    timeline->length_us = MAX(timeline->length_us, span.to_us);
    ARRAY_APPEND(timeline->spans, timeline->span_count, span);
    if (timeline->span_count == TIMELINE_SPANS_LIMIT * 3 / 2)
        reduce(timeline);
}

static void start_earlier(struct timeline *timeline, uint64_t by_us)
{
    timeline->start_us -= by_us;
    timeline->length_us += by_us;
    FOR_EACH_SPAN (timeline) {
        span->from_us += by_us;
        span->to_us += by_us;
    }
}

void timeline_add_all(struct timeline *into, const struct timeline *from,
                      const struct timeline_filter *filter)
{
    uint32_t *indexes = memory_alloc(from->thread_count, sizeof(*indexes));

    if (from->start_us < into->start_us)
        start_earlier(into, into->start_us - from->start_us);

    const uint64_t later_us = from->start_us - into->start_us;
    into->length_us = MAX(into->length_us, later_us + from->length_us);
    into->resolution_us = MAX(into->resolution_us, from->resolution_us);
    for (size_t i = 0; i < from->thread_count; i++) {
        struct timeline_thread thread = from->threads[i];
        bool is_kept = !filter || !filter->thread || filter->thread(filter->context, &thread);

        indexes[i] = is_kept ? timeline_add_thread(into, thread) : UINT32_MAX;
    }
    FOR_EACH_SPAN (from) {
        struct timeline_span copy = *span;

        copy.thread = indexes[span->thread];
        copy.from_us += later_us;
        copy.to_us += later_us;
        if (copy.thread != UINT32_MAX &&
            (!filter || !filter->span || filter->span(filter->context, &copy)))
            timeline_add(into, copy);
    }
    free(indexes);
}

static void sort_threads(struct timeline *timeline)
{
    size_t count;
    struct load *loads = find_loads(timeline, &count);
    struct timeline_thread *sorted = memory_alloc(count, sizeof(*sorted));
    uint32_t *indexes = memory_alloc(timeline->thread_count, sizeof(*indexes));

    qsort(loads, count, sizeof(*loads), compare_by_thread);
    for (uint32_t i = 0; i < count; i++) {
        sorted[i] = *loads[i].thread;
        indexes[loads[i].thread - timeline->threads] = i;
    }
    FOR_EACH_SPAN (timeline)
        span->thread = indexes[span->thread];
    free(timeline->threads);
    timeline->threads = sorted;
    timeline->thread_count = count;
    free(indexes);
    free(loads);
}

static int compare_settled(const void *left, const void *right)
{
    const struct timeline_span *a = left, *b = right;

    return COMPARE(a->thread, b->thread) ?: compare_times(a, b, 1) ?: compare_kinds(a, b);
}

void timeline_settle(struct timeline *timeline)
{
    pool_threads(timeline, 0, TIMELINE_THREADS_LIMIT);
    reduce(timeline);
    /* So that it is the same when it is read again. */
    while (merge_spans(timeline))
        continue;
    sort_threads(timeline);
    if (timeline->span_count)
        qsort(timeline->spans, timeline->span_count, sizeof(*timeline->spans), compare_settled);
}
