/* What explain has found. */
#ifndef EXPLAIN_FINDING_H
#define EXPLAIN_FINDING_H

#include "explain/wall.h"
#include "model/result.h"

#define FINDINGS_LEAST_SHARE 0.02

struct finding {
    const char *kind;
    const struct stack_frame *frame;
    double ns;            /* that it costs, which orders the findings; NAN if no time was sampled */
    double share;         /* NAN likewise */
    bool is_of_wall_time; /* and not of CPU time */
    bool is_of_memory;    /* so it costs no time, and is always shown */
    bool is_upper_bound;
    struct result *evidence; /* totals; and rows that say which type, module or callee */
    char *text;
    const char *advice; /* NULL if there is nothing specific to say */
    bool is_startup;    /* it happens once, as modules are loaded */
    char *library;      /* the name of one whose own work it is, or NULL */

    /* Private. */
    unsigned number; /* of its rule */
};

/* A wait that holds up work. */
struct delay {
    const struct row *row; /* of the result that was explained */
    enum reason reason;
    uint64_t ns;
};

struct findings {
    struct wall wall;
    double cpu_ns;        /* the whole of every share of CPU time: all but the cost of counting */
    double unexplained;   /* the share of that which no finding covers; NAN if there is none */
    struct delay *delays; /* that the wall time has */
    size_t delay_count;
    struct finding *items; /* costliest first */
    size_t count;
    size_t measured;      /* those after these have no share */
    bool is_partial;      /* too little is known of the time to say that nothing is slow */
    struct strings notes; /* what could not be looked for, and how to get it */

    /* Private. */
    struct stacks stacks;
};

#endif
