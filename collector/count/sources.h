/* What a result has counted, so that `report` can tell if two hold the same events. */
#ifndef COUNT_SOURCES_H
#define COUNT_SOURCES_H

#include "model/result.h"
#include "target/options.h"

#define SOURCES_LIMIT 256

/* The first blocks that were counted. All zeros is none. */
struct sources {
    uint64_t nonces[SOURCES_LIMIT];
    size_t count;
};

void sources_add(struct sources *sources, uint64_t nonce);

/* Gives the result a window for each, and for the target, and forgets them. */
void sources_take(struct sources *sources, const struct target_options *target, uint64_t from_ns,
                  uint64_t to_ns, struct result *result);

#endif
