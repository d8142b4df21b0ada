/* The buckets by which GC pauses, waits for the GIL and the wall times of regions are counted.
 * Their counters end in "pauses_", "waits_" or "wall_" and the bucket's name. */
#ifndef MODEL_BUCKETS_H
#define MODEL_BUCKETS_H

#include "model/result.h"

#define BUCKETS 7
#define BUCKETS_OF_GIL "gil.waits_"
#define BUCKETS_OF_REGIONS "region.wall_"

struct bucket {
    const char *name; /* "under_10us" */
    uint64_t bound;   /* in nanoseconds; UINT64_MAX for the last */
};
extern const struct bucket buckets[BUCKETS];

/* NULL if the counter is no bucket. */
const struct bucket *bucket_of_counter(const char *counter);

/* Whether the counter is a bucket, and the result also has the count that the buckets divide. */
bool bucket_repeats_a_count(const struct result *result, const char *counter);

#endif
