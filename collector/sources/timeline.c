/* Keeps the timeline: a span for each event that the sets `time` and `waits` add to the rows. It
 * comes after those in the table of sources, and so sees each event as they have left it. */
#include <sys/param.h>

#include "base/clock.h"
#include "model/kind.h"
#include "sources/source.h"

#define MOST_SLICES 4096 /* of the resolution in the length */

struct timeline_source {
    struct source_head head;
    bool wants_running, wants_waiting;
    uint64_t start_ns;
};

static void start(void *self)
{
    struct timeline_source *source = self;
    const struct run *run = source->head.run;
    struct timespec now;

    source->wants_running = vmt_selection_samples(run->options->selection, KIND_CPU_TIME);
    source->wants_waiting = vmt_selection_samples(run->options->selection, KIND_WAIT_TIME);
    source->start_ns = clock_now();
    clock_gettime(CLOCK_REALTIME, &now);
    if (run->events && (source->wants_running || source->wants_waiting))
        run->result->timeline =
            timeline_new(result_stacks(run->result), now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

static enum thread_state state_of(const struct event *event)
{
    if (event->trigger == TRIGGER_SWITCH)
        return STATE_WAITING + reason_of(event->key.detail ?: "", false);
    if (event->flags & EVENT_IS_COUNTING)
        return STATE_COUNTING;
    if (event->flags & EVENT_COLLECTS)
        return STATE_COLLECTING;
    return event->flags & EVENT_HOLDS_GIL ? STATE_HOLDING_GIL : STATE_RUNNING;
}

static uint64_t since_start_us(const struct timeline_source *source, uint64_t time_ns)
{
    return (MAX(time_ns, source->start_ns) - source->start_ns) / 1000;
}

static void lengthen(struct timeline *timeline, uint64_t length_us)
{
    timeline->length_us = MAX(timeline->length_us, length_us);
    while (timeline->length_us / timeline->resolution_us >= MOST_SLICES)
        timeline->resolution_us *= 2;
}

static bool is_in_rows(const struct timeline_source *source, const struct event *event)
{
    if (!event->process || !event->key.tid || !event->weight_ns ||
        (source->head.run->options->regions && !event->key.region))
        return false;
    return event->trigger == TRIGGER_TICK
               ? source->wants_running
               : event->trigger == TRIGGER_SWITCH && source->wants_waiting;
}

static void on_event(void *self, struct event *event)
{
    const struct timeline_source *source = self;
    struct run *run = source->head.run;
    struct timeline *timeline = run->result->timeline;

    if (!timeline || !is_in_rows(source, event))
        return;

    const uint64_t from_ns = event->from_ns ?: clock_now() - event->weight_ns;
    struct key key = event->key;
    struct timeline_span span = {
        .from_us = since_start_us(source, from_ns),
        .to_us = since_start_us(source, MAX(from_ns + event->weight_ns, event->until_ns)),
        .ns = event->weight_ns,
        .thread = timeline_add_thread(timeline, (struct timeline_thread){key.pid, .tid = key.tid}),
        .state = state_of(event)};

    if (timeline->threads[span.thread].tid)
        threads_name(&run->processes.threads, &key, NAMED_BY_KERNEL);
    span.to_us = MAX(span.to_us, span.from_us + 1);
    span.stack = span.state == STATE_COUNTING ? NULL : key.stack;
    span.detail = span.state < STATE_WAITING ? NULL : key.detail;
    lengthen(timeline, span.to_us);
    timeline_add(timeline, span);
}

static bool name_thread(void *threads, struct timeline_thread *thread)
{
    struct key key = {.pid = thread->pid, .tid = thread->tid};

    threads_name(threads, &key, NAMED_BY_KERNEL);
    thread->name = key.thread;
    return true;
}

/* Only now is each thread's best name known. */
static int conclude(void *self, uint64_t from_ns, uint64_t to_ns)
{
    const struct timeline_source *source = self;
    struct run *run = source->head.run;
    struct timeline *nameless = run->result->timeline;

    (void)from_ns;
    if (!nameless)
        return 0;
    lengthen(nameless, since_start_us(source, to_ns));
    run->result->timeline = timeline_new(result_stacks(run->result), nameless->start_us);
    timeline_add_all(run->result->timeline, nameless,
                     &(struct timeline_filter){name_thread, .context = &run->processes.threads});
    timeline_free(nameless);
    return 0;
}

const struct source source_timeline = {
    .size = sizeof(struct timeline_source),
    .start = start,
    .on_event = on_event,
    .conclude = conclude,
};
