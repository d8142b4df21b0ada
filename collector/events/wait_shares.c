#include "events/wait_shares.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"

struct wait_sample {
    struct wait_place place;
    double weights[WAIT_AMOUNTS];
    uint64_t from_ns, to_ns;
};

void wait_shares_add(struct wait_shares *shares, struct wait_amounts amounts,
                     const struct wait_place *place, double odds)
{
    struct wait_sample sample;

    for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++) {
        shares->sum.of[i] += amounts.of[i];
        sample.weights[i] = (double)amounts.of[i] * odds;
    }
    if (place || wait_amounts_ns(&amounts)) {
        shares->sum.from_ns = shares->sum.from_ns ?: amounts.from_ns;
        shares->sum.to_ns = amounts.to_ns;
    }
    if (!place)
        return;
    sample.from_ns = shares->sum.from_ns;
    sample.to_ns = shares->sum.to_ns;
    shares->sum.from_ns = 0;
    sample.place = *place;
    sample.place.cause = place->cause ? memory_strdup(place->cause) : NULL;
    sample.place.region = place->region ? memory_strdup(place->region) : NULL;
    ARRAY_APPEND(shares->samples, shares->count, sample);
}

void wait_shares_settle(struct wait_shares *shares, wait_visitor *visit, void *context)
{
    double all[WAIT_AMOUNTS] = {0}, so_far[WAIT_AMOUNTS] = {0};
    struct wait_amounts rest = shares->sum;

    for (size_t i = 0; i < shares->count * WAIT_AMOUNTS; i++)
        all[i % WAIT_AMOUNTS] += shares->samples[i / WAIT_AMOUNTS].weights[i % WAIT_AMOUNTS];
    for (size_t number = 0; number < shares->count; number++) {
        struct wait_sample *sample = &shares->samples[number];
        struct wait_amounts share = {.from_ns = sample->from_ns, .to_ns = sample->to_ns};

        /* What has been given out so far is rounded, not each share, so nothing is lost. */
        for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++) {
            so_far[i] += sample->weights[i];
            if (all[i] > 0)
                share.of[i] =
                    rest.of[i] - (uint64_t)((double)shares->sum.of[i] * (1 - so_far[i] / all[i]));
            rest.of[i] -= share.of[i];
        }
        visit(context, &sample->place, share);
        wait_place_clear(&sample->place);
    }
    if (shares->count)
        rest.from_ns = shares->samples->from_ns;
    visit(context, NULL, rest);
    free(shares->samples);
    *shares = (struct wait_shares){0};
}
