/* Lines that hold more memory in each quarter of the time than in the one before. What is loaded
 * once grows in one quarter or two, and a cache with a bound stops when it is full. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define LEAST_NS (2 * SECOND)
#define LEAST_BYTES 1e6
#define LEAST_SAMPLES 32
#define LEAST_PART 0.1 /* of the growth, in each quarter after the first */

/* From 1, or 0 if it is not known. */
static int quarter_of(const struct key *key)
{
    int quarter =
        text_starts_with(key->detail, VMT_QUARTER) ? key->detail[strlen(VMT_QUARTER)] - '0' : 0;

    return quarter >= 1 && quarter <= VMT_QUARTERS ? quarter : 0;
}

struct growth {
    double allocated, all;
    double quarters[1 + VMT_QUARTERS];
};

/* The program may have spent the first quarter starting. What a line holds also wavers with the
 * luck of the samples: that looks like growth mostly in the last quarter, and if they are few. */
static bool is_steady(const struct growth *growth)
{
    const double *quarters = growth->quarters;

    if (growth->all < LEAST_BYTES)
        return false;
    return fmin(fmin(quarters[2], quarters[3]), quarters[4]) >= LEAST_PART * growth->all &&
           quarters[4] <= quarters[2] + quarters[3] &&
           growth->all >= LEAST_SAMPLES * fmin(VMT_FINE_SAMPLE * growth->allocated / growth->all,
                                               VMT_COARSE_SAMPLE);
}

static void report(struct search *search, const struct line *line)
{
    struct finding *finding =
        search_report(search, line, charges_share(search->charges, 0), result_new());

    finding->is_of_memory = true;
    search_score(search, line)->evidence = finding->evidence;
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    struct growth *growths = memory_alloc(charges->line_count, sizeof(*growths));

    FOR_EACH_CHARGE (charges) {
        struct line *line = charge->path->charged;
        double bytes = (double)charge_value(charges, charge, KIND_LIVE_BYTES);
        struct growth *growth = &growths[line->frame->number];

        if (charge->path->is_importing || charge->path->is_startup)
            continue;
        growth->allocated += (double)charge_value(charges, charge, KIND_ALLOCATED_BYTES);
        growth->all += bytes;
        growth->quarters[quarter_of(&charge->row->key)] += bytes;
        search_claim_by_detail(search, charge, KIND_LIVE_BYTES, line);
    }
    FOR_EACH_LINE (charges) {
        if (charges->result->nanoseconds >= LEAST_NS && is_steady(&growths[line->frame->number]))
            report(search, line);
    }
    free(growths);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    double seconds = (double)charges->result->nanoseconds / SECOND, later = 0;

    for (size_t i = 0; i < result_row_count(finding->evidence); i++) {
        const struct row *row = result_row(finding->evidence, i);

        later += quarter_of(&row->key) > 1 ? (double)row->cells[0].value : 0;
    }
    fprintf(out, "What is allocated here keeps growing, by ~%.2f MB a second: ~%.1f MB in %.0f s.",
            later / 1e6 / (seconds * (VMT_QUARTERS - 1) / VMT_QUARTERS),
            evidence_sum(finding->evidence, KIND_LIVE_BYTES) / 1e6, seconds);
    return "Find what keeps it, and free it or give it a bound, such as lru_cache(maxsize=N) or "
           "deque(maxlen=N). If it has a bound, watch for longer to see it level off.";
}

const struct rule rule_memory_growth = {
    .kind = "memory_growth",
    .set = "memory",
    .needs = KIND_LIVE_BYTES,
    .find = find,
    .describe = describe,
};
