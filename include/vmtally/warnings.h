/* The warnings that both a collector and a process that counts itself can give. */
#ifndef VMTALLY_WARNINGS_H
#define VMTALLY_WARNINGS_H

#include "catalogue.h"

/* It follows "process 12" or "3 processes". */
#define VMT_LACKED_MEMORY "lacked the memory to count everything, so totals may be short"

/* And so do these. */
#define VMT_DISTURBED                                                                              \
    "changed or refused a hook of vmtally's agent, such as its sys.monitoring tool or its entry "  \
    "in gc.callbacks, or had another hook on the allocators, so totals may be short"
#define VMT_MISSED_SUBINTERPRETERS                                                                 \
    "had subinterpreters, which an agent that is loaded into a running process cannot count; run " \
    "`vmtally preload` on its interpreter or venv, and restart it"

#define VMT_AGENT_GIVES                                                                            \
    "events, exceptions, rare, gc, regions, and most of allocs, imports and classes; the other "   \
    "sets need the patched VM, vmtally-python3"

/* These follow the name of a stock interpreter. */
#define VMT_NEEDS_THE_VM "lacks the unavailable counters; the patched vmtally-python3 has them"
#define VMT_NEEDS_A_TOOL "gives no events without a sys.monitoring tool id; leave id 3 or 4 free"

/* A result other than 0 ends the visit and is returned from it. */
typedef int vmt_warning_visitor(const char *warning, void *context);

/* For a run with these wants, during which these events were on. Both are masks. */
int vmt_warnings_of_events(__u32 wants, __u32 events, vmt_warning_visitor *visit, void *context);

#endif
