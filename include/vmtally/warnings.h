/* The warnings that both a collector and a process that counts itself can give. */
#ifndef VMTALLY_WARNINGS_H
#define VMTALLY_WARNINGS_H

#include "catalogue.h"

/* It follows "process 12" or "3 processes". */
#define VMT_LACKED_MEMORY "lacked the memory to count everything, so totals may be short"

/* A result other than 0 ends the visit and is returned from it. */
typedef int vmt_warning_visitor(const char *warning, void *context);

/* For a run with these wants, during which these events were on. Both are masks. */
int vmt_warnings_of_events(__u32 wants, __u32 events, vmt_warning_visitor *visit, void *context);

#endif
