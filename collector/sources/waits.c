/* The set `waits`: the time that threads were off the CPU. events/waits.h measures it. */
#include "sources/source.h"

#define TIME "wait.ns"
#define COUNT "wait.count"

struct waits_source {
    struct source_head head;
    bool wants_time, wants_count;
};

static void plan(void *self, struct targets_plan *targets, struct stream_plan *stream)
{
    struct waits_source *waits = self;
    const struct vmt_selection *selection = waits->head.run->options->selection;

    (void)targets;
    waits->wants_time = vmt_selection_samples(selection, TIME);
    waits->wants_count = vmt_selection_samples(selection, COUNT);
    stream->triggers |= 1 << TRIGGER_SWITCH;
}

static void on_event(void *self, struct event *event)
{
    const struct waits_source *waits = self;

    if (event->trigger != TRIGGER_SWITCH)
        return;
    if (waits->wants_time && event->weight_ns)
        events_add(waits->head.run->events, &event->key, TIME, event->weight_ns);
    if (waits->wants_count && event->count)
        events_add(waits->head.run->events, &event->key, COUNT, event->count);
}

static int check(void *self)
{
    const struct waits_source *waits = self;

    return events_check(waits->head.run->events);
}

const struct source source_waits = {
    .size = sizeof(struct waits_source),
    .plan = plan,
    .on_event = on_event,
    .check = check,
};
