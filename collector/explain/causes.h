/* The kinds of finding, and the counters and libraries that point to each. */
#ifndef EXPLAIN_CAUSES_H
#define EXPLAIN_CAUSES_H

#include "model/result.h"

/* X(ID, name, a counter without which it is not looked for, whether its share is an upper bound) */
#define CAUSES(X)                                                                                  \
    X(HOT_LINE, "hot_line", NULL, false)                                                           \
    X(GC, "gc", NULL, false)                                                                       \
    X(GIL, "gil", "gil.waits", true)                                                               \
    X(EXCEPTIONS, "exceptions", "exception.origin", true)                                          \
    X(SPECIALIZATION, "specialization", "spec.LOAD_ATTR.miss", true)                               \
    X(ALLOCATION, "allocation", "alloc.bytes", true)                                               \
    X(IMPORTS, "imports", NULL, false)                                                             \
    X(CLASS_CREATION, "class_creation", "class.created", true)                                     \
    X(RARE_EVENT, "rare_event", "rare.set_class", true)

#define AS_CAUSE(ID, ...) CAUSE_##ID,
enum cause { CAUSES(AS_CAUSE) CAUSE_COUNT };
#undef AS_CAUSE

struct cause_traits {
    const char *name;
    const char *needs;
    bool is_upper_bound;
};
extern const struct cause_traits cause_traits[CAUSE_COUNT];

struct finding {
    enum cause cause;
    const struct stack_frame *frame;
    double share;            /* of CPU time; for the GIL, of wall time */
    struct result *evidence; /* totals; and rows that say which type, module or callee */
    char *text;
    const char *advice;
    bool is_plain; /* a line that is merely hot, for which we know no cause */
};

/* A counter that is evidence of a cause. `most_ns` is the most that one count of it can be
 * believed to cost. It never prices anything: it keeps a line that raises once a second from
 * being explained by its exceptions. */
struct clue {
    const char *glob;
    enum cause cause;
    double most_ns;
};
const struct clue *clue_of(const char *counter); /* or NULL */

/* Library code that tells what its caller is doing. */
struct errand {
    const char *file;     /* a glob */
    const char *function; /* likewise */
    enum cause cause;
    const char *name;   /* for a hot line, as in "it is in database queries" */
    const char *advice; /* likewise; NULL if there is none to give */
};
const struct errand *errand_of(const struct stack_frame *frame); /* or NULL */
const struct errand *errand_named(const char *name);             /* or NULL */

#endif
