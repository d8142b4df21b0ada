/* The member "timeline" of a result's JSON. */
#ifndef PRESENT_FORMATS_JSON_TIMELINE_H
#define PRESENT_FORMATS_JSON_TIMELINE_H

#include <stdio.h>

#include "model/timeline.h"

/* `separator` goes before it and before each thread. Stacks are given by their numbers. */
void json_put_timeline(FILE *out, const char *separator, const struct timeline *timeline);

#endif
