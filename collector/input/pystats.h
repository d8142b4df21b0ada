/* Reading the statistics of a CPython built with --enable-pystats. */
#ifndef INPUT_PYSTATS_H
#define INPUT_PYSTATS_H

#include "input/json_reader.h"
#include "model/result.h"

/* Whether text starts as a dump does. */
bool pystats_is_dump(const char *text);

/* Each fills an empty result: from a dump, and from the object that
 * summarize_stats.py --json-output writes. */
void pystats_read_dump(const char *text, struct result *result, struct fault *fault);
void pystats_read_summary(struct json_reader *reader, struct result *result);

#endif
