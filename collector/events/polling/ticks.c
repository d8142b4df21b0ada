#include "events/polling/ticks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/random.h"

#define ANY_THREAD 0
#define FEWEST_POLLS 8

/* A sample stands for so many polls at most. The check of the clocks reports the rest as lost. */
#define MOST_POLLS 16

struct kept_tick {
    struct event_record *event;
    bool is_fair;
    bool is_weighed;
};

static size_t size_of(const struct event_record *event)
{
    return offsetof(struct event_record, frames) + event->depth * sizeof(*event->frames) +
           event->region_size;
}

void ticks_add(struct ticks *ticks, const struct event_record *event, bool is_fair)
{
    struct event_record *copy = memcpy(memory_alloc(1, size_of(event)), event, size_of(event));

    copy->weight_ns = 0;
    ARRAY_APPEND(ticks->items, ticks->count, (struct kept_tick){copy, is_fair, false});
}

static bool is_chosen(const struct kept_tick *tick, uint32_t tid)
{
    return !tick->is_weighed && (tid == ANY_THREAD || tick->event->tid == tid);
}

static void weigh(struct ticks *ticks, uint32_t tid, int64_t *owed_ns)
{
    const uint64_t most_ns = MOST_POLLS * ticks->poll_ns;
    uint64_t count = 0, fair = 0, periods, sum;
    bool takes_all;

    for (size_t i = 0; i < ticks->count; i++) {
        count += is_chosen(&ticks->items[i], tid);
        fair += is_chosen(&ticks->items[i], tid) && ticks->items[i].is_fair;
    }
    takes_all = (int64_t)(fair * most_ns) < *owed_ns;
    count = takes_all ? count : fair;
    periods = (MIN((uint64_t)MAX(*owed_ns, 0), count * most_ns) + ticks->period_ns / 2) /
              ticks->period_ns;
    periods = count ? periods : 0;
    sum = random_below((uint32_t)count);
    for (struct kept_tick *tick = ticks->items; count && tick < ticks->items + ticks->count;
         tick++) {
        if (!is_chosen(tick, tid))
            continue;
        sum += tick->is_fair || takes_all ? periods : 0;
        tick->event->weight_ns = sum / count * ticks->period_ns;
        tick->is_weighed = true;
        sum %= count;
    }
    *owed_ns = MIN(*owed_ns - (int64_t)(periods * ticks->period_ns), (int64_t)most_ns);
}

void ticks_weigh_thread(struct ticks *ticks, uint32_t tid, struct tick_account *account,
                        uint64_t clock_ns)
{
    int64_t growth = (int64_t)(clock_ns - account->clock_ns);

    account->clock_ns = clock_ns;
    if (growth >= (int64_t)(FEWEST_POLLS * ticks->poll_ns)) {
        ticks->shared_ns -= growth;
        account->owed_ns += growth;
        weigh(ticks, tid, &account->owed_ns);
    } else {
        ticks->shared_ns += account->owed_ns;
        account->owed_ns = 0;
    }
}

void ticks_send(struct ticks *ticks, record_visitor *visit, void *context)
{
    weigh(ticks, ANY_THREAD, &ticks->shared_ns);
    for (size_t i = 0; i < ticks->count; i++) {
        struct event_record *event = ticks->items[i].event;

        if (event->weight_ns)
            visit(context, event, size_of(event));
        free(event);
    }
    free(ticks->items);
    ticks->items = NULL;
    ticks->count = 0;
}
