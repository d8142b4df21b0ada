/* How a trace is printed. */
#ifndef SOURCES_TRACE_OPTIONS_H
#define SOURCES_TRACE_OPTIONS_H

#include "base/output.h"

struct trace_options {
    struct output *output;
    const char *file; /* a glob for the files whose events to show; NULL for all */
    bool json;
    unsigned stack; /* callers to show */
};

#endif
