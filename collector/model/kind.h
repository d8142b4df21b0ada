/* What a counter's name says about it. */
#ifndef MODEL_KIND_H
#define MODEL_KIND_H

#include <stdbool.h>

#include <vmtally/counters.h>

enum kind {
    KIND_EVENT,          /* event.<subject> */
    KIND_EXCEPTION,      /* exception.<subject> */
    KIND_RARE,           /* rare.<subject> */
    KIND_OPCODE,         /* opcode.<subject> */
    KIND_PAIR,           /* pair.<subject>.<aspect> */
    KIND_SPEC,           /* spec.<subject>.<aspect> */
    KIND_FAILURE_REASON, /* spec.<subject>.failure_reason.<aspect> */
    KIND_MISS_REASON,    /* spec.<subject>.miss_reason.<aspect> */
    KIND_FORM_MISS,      /* miss.<subject> */
    KIND_FRAME,          /* frame.<subject> */
    KIND_OBJECT,         /* object.<subject> */
    KIND_GC,             /* gc.<subject>.<aspect> */
    KIND_OTHER,          /* <subject>, from another version */
};

struct name_parts {
    enum kind kind;
    char subject[VMT_NAME_LIMIT];
    const char *aspect; /* within the name; "" if its kind has none */
};

enum kind kind_of(const char *counter);
void kind_split(const char *counter, struct name_parts *parts);

/* Events, rare events and exception origins: they are shown even at 0. */
bool kind_is_event(enum kind kind);

/* Whether its counters divide up what others count already, as the misses of each
 * form do a family's. A sum must take one or the other. */
bool kind_is_breakdown(enum kind kind);

#endif
