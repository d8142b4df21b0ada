/* What a result has watched, so that `report` can tell if two hold the same events. */
#ifndef SOURCES_WINDOWS_H
#define SOURCES_WINDOWS_H

#include "model/result.h"
#include "target/options.h"

/* Adds a window for the target, and joins the result's windows. */
void windows_add_target(struct result *result, const struct target_options *target,
                        uint64_t from_ns, uint64_t to_ns);

#endif
