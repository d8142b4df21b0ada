/* One run of tracing: targets and probes in, lines out. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include <vmtally/selection.h>

#include "target/options.h"

struct tracer_options {
    const struct target_options *target;
    const struct vmt_selection *selection;
    const char *path; /* NULL for stdout, or for stderr with a COMMAND */
    const char *file; /* a glob for the files whose events to show; NULL for all */
    bool json;
    unsigned stack;     /* callers to show */
    unsigned buffer_mb; /* a power of two */
};

/* Traces until the run is over. Reports any failure, and returns the exit status. */
int tracer_run(const struct tracer_options *options);

#endif
