/* Telling what an input is from its bytes, and reading it. */
#ifndef INPUT_CONTENT_H
#define INPUT_CONTENT_H

#include "input/fault.h"
#include "model/result.h"

/* Starts as all zeros. */
struct content_sum {
    struct result *result;
    struct result *scratch;
    bool has_regions, has_whole; /* results that are known to be with --regions, and without */
};

/* Adds every result in `bytes`, which a NUL follows. */
void content_add(const char *bytes, size_t size, struct content_sum *sum, struct fault *fault);

/* Releases `sum`, and hands over its result. After a fault, that is only fit to be freed. */
struct result *content_finish(struct content_sum *sum);

#endif
