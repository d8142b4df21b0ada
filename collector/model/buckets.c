#include "model/buckets.h"

#include <stdio.h>
#include <string.h>

#include <vmtally/catalogue.h>
#include <vmtally/counters.h>

#include "base/text.h"

#define OF_GC "pauses_"

#define AS_BUCKET(field, bound) {&#field[sizeof(OF_GC) - 1], bound},
const struct bucket buckets[] = {VMT_GC_BUCKETS(AS_BUCKET)};

const struct bucket *bucket_of_counter(const char *counter)
{
    const char *name = NULL;

    if (text_starts_with(counter, BUCKETS_OF_GIL))
        name = counter + strlen(BUCKETS_OF_GIL);
    else if (text_starts_with(counter, BUCKETS_OF_REGIONS))
        name = counter + strlen(BUCKETS_OF_REGIONS);
    else if (text_starts_with(counter, "gc.") && text_starts_with(strrchr(counter, '.'), "." OF_GC))
        name = strrchr(counter, '.') + strlen("." OF_GC);
    for (size_t i = 0; name && i < BUCKETS; i++) {
        if (strcmp(buckets[i].name, name) == 0)
            return &buckets[i];
    }
    return NULL;
}

bool bucket_repeats_a_count(const struct result *result, const char *counter)
{
    char count[2 * VMT_NAME_LIMIT] = "gil.waits";

    if (!bucket_of_counter(counter))
        return false;
    if (text_starts_with(counter, BUCKETS_OF_REGIONS))
        return result_total(result, "region.entries") > 0;
    if (!text_starts_with(counter, BUCKETS_OF_GIL))
        snprintf(count, sizeof(count), "%.*s.collections", (int)(strrchr(counter, '.') - counter),
                 counter);
    return result_total(result, count) > 0;
}
