/* Gives events their regions, and says why if none had one. */
#ifndef EVENTS_REGIONS_H
#define EVENTS_REGIONS_H

#include "event_records.h"
#include "model/result.h"

/* Among the events since the last result. Start from zeros. */
struct region_sightings {
    bool has_events;
    bool are_shown; /* by the process of some event */
    bool is_inside; /* some event was */
};

/* Sets the key's `region`, which points into the record, if the event was in one. */
void regions_name(struct region_sightings *sightings, const struct event_record *record,
                  unsigned by, struct key *key);

/* Call it after the counts have been concluded. */
void regions_report(struct region_sightings *sightings, struct result *result);

#endif
