/* One occurrence of something, on its way to a counter, a row or a probe. */
#ifndef AGENT_HITS_H
#define AGENT_HITS_H

#include "agent/state.h"
#include "runtime/rows.h"

#define NO_PLACE (-1)

struct vmt_hit {
    struct interp *interp;
    struct desk *desk;
    PyObject *code; /* a code object, anything like one from an extension, or NULL */
    int offset;     /* in bytes, as sys.monitoring gives it */
    int place;      /* the offset of the instruction that has the line; or NO_PLACE, and then: */
    int line;
    /* The detail text is one of these two, if any. */
    const char *label;
    PyObject *subject;
    bool subject_is_key; /* a str stands for itself, not for its type */
    long number;
};

/* A hit at whatever Python code the thread is running, if any. */
struct vmt_hit hit_here(struct interp *interp);

/* Adds one to the probe's counter and row if `counted`, and fires it if it is attached. */
void hit_report(struct vmt_hit *hit, enum vmt_probe probe, bool counted);

#endif
