#include "events/wait_shares.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"

#define LEAST_SURPLUS_NS (10 * MILLISECOND) /* that is worth moving to another time */

struct wait_sample {
    struct wait_place place;
    double weights[WAIT_AMOUNTS];
    struct wait_amounts room; /* what has come since the last sample, and is in no share yet */
    struct wait_amounts share, surplus;
};

static void extend(struct wait_amounts *amounts, const struct wait_amounts *later)
{
    amounts->from_ns = amounts->from_ns ?: later->from_ns;
    amounts->to_ns = later->to_ns;
}

void wait_shares_add(struct wait_shares *shares, struct wait_amounts amounts)
{
    for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++) {
        shares->sum.of[i] += amounts.of[i];
        shares->latest.of[i] += amounts.of[i];
    }
    if (wait_amounts_ns(&amounts))
        extend(&shares->latest, &amounts);
}

void wait_shares_sample(struct wait_shares *shares, struct wait_amounts weights,
                        const struct wait_place *place, double odds)
{
    struct wait_sample sample = {.place = *place, .room = shares->latest};

    for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++)
        sample.weights[i] = (double)weights.of[i] * odds;
    extend(&sample.room, &weights);
    sample.place.cause = place->cause ? memory_strdup(place->cause) : NULL;
    sample.place.region = place->region ? memory_strdup(place->region) : NULL;
    ARRAY_APPEND(shares->samples, shares->count, sample);
    shares->latest = (struct wait_amounts){.to_ns = sample.room.to_ns};
}

/* Takes from both as much as both have. It lies in the time of `room`. */
static struct wait_amounts pour(struct wait_amounts *amounts, struct wait_amounts *room)
{
    struct wait_amounts part = *room;

    for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++) {
        part.of[i] = MIN(amounts->of[i], room->of[i]);
        amounts->of[i] -= part.of[i];
        room->of[i] -= part.of[i];
    }
    return part;
}

/* Gives each sample its part of the sum, and returns what none can stand for. */
static struct wait_amounts divide(struct wait_shares *shares)
{
    double all[WAIT_AMOUNTS] = {0}, so_far[WAIT_AMOUNTS] = {0};
    struct wait_amounts rest = shares->sum;

    for (size_t i = 0; i < shares->count * WAIT_AMOUNTS; i++)
        all[i % WAIT_AMOUNTS] += shares->samples[i / WAIT_AMOUNTS].weights[i % WAIT_AMOUNTS];
    for (size_t number = 0; number < shares->count; number++) {
        struct wait_sample *sample = &shares->samples[number];

        /* What has been given out so far is rounded, not each share, so nothing is lost. */
        for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++) {
            so_far[i] += sample->weights[i];
            if (all[i] > 0)
                sample->surplus.of[i] =
                    rest.of[i] - (uint64_t)((double)shares->sum.of[i] * (1 - so_far[i] / all[i]));
            rest.of[i] -= sample->surplus.of[i];
        }
        sample->share = pour(&sample->surplus, &sample->room);
    }
    rest.from_ns = shares->count ? shares->samples->room.from_ns : shares->latest.from_ns;
    rest.to_ns = shares->latest.to_ns;
    return rest;
}

/* A sample that happens to be long gets far more than the thread has waited in its time. That
 * surplus goes to the nearest times whose own samples have got too little. */
static void give_out(struct wait_shares *shares, size_t number, wait_visitor *visit, void *context)
{
    struct wait_sample *sample = &shares->samples[number];

    for (size_t step = 1;
         step <= 2 * shares->count && wait_amounts_ns(&sample->surplus) >= LEAST_SURPLUS_NS;
         step++) {
        size_t other = step % 2 ? number + step / 2 + 1 : number - step / 2;

        if (other <= shares->count)
            visit(context, &sample->place,
                  pour(&sample->surplus,
                       other < shares->count ? &shares->samples[other].room : &shares->latest));
    }
    for (enum wait_amount i = 0; i < WAIT_AMOUNTS; i++)
        sample->share.of[i] += sample->surplus.of[i];
    visit(context, &sample->place, sample->share);
}

void wait_shares_settle(struct wait_shares *shares, wait_visitor *visit, void *context)
{
    const struct wait_amounts rest = divide(shares);

    for (size_t number = 0; number < shares->count; number++) {
        give_out(shares, number, visit, context);
        wait_place_clear(&shares->samples[number].place);
    }
    visit(context, NULL, rest);
    free(shares->samples);
    *shares = (struct wait_shares){0};
}
