#include "events/regions.h"

void regions_name(struct region_sightings *sightings, const struct event_record *record,
                  unsigned by, struct key *key)
{
    sightings->has_events = true;
    sightings->are_shown |= (record->flags & EVENT_SEES_REGIONS) != 0;
    if (!record->region_size)
        return;
    sightings->is_inside = true;
    key->region = (const char *)&record->frames[record->depth];
    key->by |= by & BY_REGION;
}

void regions_report(struct region_sightings *sightings, struct result *result)
{
    if (sightings->has_events && !sightings->are_shown) {
        result_warn(result, PROBLEM_NO_REGION,
                    "no region can be seen, as no sampled process has this release's VM or agent; "
                    "see `vmtally preload`, or sample without regions");
        result->exact = false;
    } else if (!sightings->is_inside && !problems_have(&result->problems, PROBLEM_NO_REGION)) {
        result_warn(result, PROBLEM_NO_REGION,
                    "no region was entered, or none for long enough to be sampled; mark one with "
                    "vmtally.region() or a middleware, or sample without regions");
    }
    *sightings = (struct region_sightings){0};
}
