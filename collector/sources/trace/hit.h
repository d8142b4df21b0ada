/* One probe hit, taken out of a ring-buffer record. */
#ifndef SOURCES_TRACE_HIT_H
#define SOURCES_TRACE_HIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <vmtally/protocol.h>

#include "trace.h"

struct hit_place {
    const char *file;
    const char *function;
    int32_t line;
};

/* Its texts are as the target gave them, and last as long as the record. */
struct hit {
    const struct trace_record *record;
    struct hit_place place;
    const char *detail;
    struct hit_place callers[VMT_STACK_DEPTH]; /* innermost first */
    unsigned caller_count;
    bool more_callers;
};

/* Keeps at most `depth` callers. False if the record is malformed. */
bool hit_decode(const void *data, size_t size, unsigned depth, struct hit *hit);

#endif
