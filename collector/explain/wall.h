/* Where the wall time of all threads and tasks went. */
#ifndef EXPLAIN_WALL_H
#define EXPLAIN_WALL_H

#include "model/reason.h"

struct wall {
    bool is_known; /* waits were measured, by stack and detail */
    double cpu_ns;
    double delay_ns[REASONS];
    double working_ns; /* the sum of those, and the whole of a share of wall time */
    double idle_ns;    /* of threads, with the waits that are at no line */
};

#endif
