#include "runtime/consumer.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/host.h"
#include "runtime/wants.h"

static struct vmt_consumer *consumers;

static bool has_pairs(const struct vmt_consumer *consumer)
{
    return VMT_WANTED(&consumer->wants, OPCODES);
}

static size_t size_in_use(const struct vmt_consumer *consumer)
{
    return has_pairs(consumer) ? sizeof(struct vmt_totals) : offsetof(struct vmt_totals, pairs);
}

/* The static functions from here on need the lock. */
static void note_loss(struct vmt_consumer *consumer)
{
    if (consumer->on && vmt_block &&
        vmt_wants_any(vmt_wants_common(consumer->wants, vmt_block->short_of))) {
        consumer->lost_counts = true;
        consumer->loss_flags = vmt_block->flags;
    }
}

static void add_process(struct vmt_consumer *consumer, struct vmt_totals *totals, int sign)
{
    note_loss(consumer);
    if (consumer->on && vmt_block)
        vmt_writers_add_up(totals, sign, has_pairs(consumer));
}

static void publish_wants(void)
{
    struct vmt_wants wants = {{0}};
    bool in_region = false;

    for (const struct vmt_consumer *one = consumers; one; one = one->next) {
        if (one->on) {
            wants = vmt_wants_union(wants, one->wants);
            in_region |= one->marks_region;
        }
    }
    vmt_set_api_wants(wants, in_region);
}

static void switch_off(struct vmt_consumer *consumer)
{
    add_process(consumer, consumer->sum, 1);
    consumer->on = false;
    publish_wants();
}

void vmt_consumer_start(struct vmt_consumer *consumer, struct vmt_wants wants)
{
    vmt_lock();
    if (!consumer->sum && (consumer->sum = calloc(1, sizeof(*consumer->sum)))) {
        consumer->next = consumers;
        VMT_PUBLISH(consumers, consumer);
    }
    consumer->lost_counts |= !consumer->sum;
    if (consumer->sum && !consumer->on) {
        consumer->wants = wants;
        consumer->on = true;
        add_process(consumer, consumer->sum, -1);
        publish_wants();
    }
    vmt_unlock();
    vmt_host_sync();
    vmt_lock();
    consumer->unserved = vmt_wants_without(VMT_EVERY_WANT, vmt_host_served());
    vmt_unlock();
}

void vmt_consumer_stop(struct vmt_consumer *consumer)
{
    if (consumer->on)
        vmt_host_sync(); /* which notices hooks that the program has changed */
    vmt_lock();
    switch_off(consumer);
    vmt_unlock();
    vmt_host_sync();
}

void vmt_consumer_clear(struct vmt_consumer *consumer)
{
    vmt_lock();
    consumer->lost_counts = false;
    if (consumer->sum) {
        memset(consumer->sum, 0, size_in_use(consumer));
        add_process(consumer, consumer->sum, -1);
    }
    vmt_unlock();
}

void vmt_consumer_free(struct vmt_consumer *consumer)
{
    vmt_lock();
    for (struct vmt_consumer **link = &consumers; *link; link = &(*link)->next) {
        if (*link == consumer) {
            VMT_PUBLISH(*link, consumer->next);
            publish_wants();
            break;
        }
    }
    free(consumer->sum);
    consumer->sum = NULL;
    consumer->on = false;
    vmt_unlock();
}

struct vmt_totals *vmt_consumer_read(struct vmt_consumer *consumer, bool take)
{
    struct vmt_totals *reading = calloc(1, sizeof(*reading));

    vmt_lock();
    if (reading && consumer->sum) {
        memcpy(reading, consumer->sum, size_in_use(consumer));
        add_process(consumer, reading, 1);
        /* Not a clear: other interpreters have gone on counting. */
        if (take)
            vmt_add_counts(consumer->sum, reading, size_in_use(consumer), -1);
        if ((int64_t)reading->counts.memory.live_bytes < 0)
            reading->counts.memory.live_bytes = 0;
    }
    vmt_unlock();
    return reading;
}

bool vmt_consumer_has_lost_counts(struct vmt_consumer *consumer)
{
    vmt_lock();
    note_loss(consumer);
    vmt_unlock();
    return consumer->lost_counts;
}

bool vmt_consumer_lacks(const struct vmt_consumer *consumer, const struct vmt_counter *counter)
{
    return vmt_wants_any(vmt_wants_common(counter->wants, consumer->unserved));
}

struct filter {
    const struct vmt_consumer *consumer;
    vmt_visitor *visit;
    void *context;
};

static int visit_if_served(const struct vmt_counter *counter, void *context)
{
    const struct filter *filter = context;

    return vmt_consumer_lacks(filter->consumer, counter) ? 0
                                                         : filter->visit(counter, filter->context);
}

int vmt_consumer_visit(const struct vmt_consumer *consumer, const struct vmt_totals *totals,
                       enum vmt_zeros zeros, vmt_visitor *visit, void *context)
{
    const struct vmt_reading reading = {
        .slots = (const __u64 *)&totals->counts,
        .pairs = has_pairs(consumer) ? (const __u64 *)&totals->pairs : NULL,
        .zeros = zeros,
    };

    return vmt_counters_visit(&vmt_builtin_layout, &reading, visit_if_served,
                              &(struct filter){consumer, visit, context});
}

void vmt_consumers_zero(void)
{
    for (struct vmt_consumer *one = consumers; one; one = one->next)
        memset(one->sum, 0, size_in_use(one));
}

void vmt_consumers_stop(void)
{
    vmt_lock();
    for (struct vmt_consumer *one = consumers; one; one = one->next)
        switch_off(one);
    vmt_unlock();
}
