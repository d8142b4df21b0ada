/* A result's rows, each with the line that it is charged to, as blame.h decides. */
#ifndef EXPLAIN_CHARGES_H
#define EXPLAIN_CHARGES_H

#include "explain/wall.h"
#include "model/owner.h"
#include "model/result.h"

/* Library code that tells what its caller is doing. */
struct known_function {
    const char *file;     /* a glob */
    const char *function; /* likewise */
    const char *advice;   /* or NULL */
    bool owns_handlers;   /* following the advice also does away with what it calls back */
    bool is_query;        /* it sends one, and its own work is about the same for each */
};

/* What tells of the calls that a line makes to other processes. All include its libraries. */
struct line_calls {
    double cpu_ns;
    double socket_ns, socket_waits; /* of threads */
    double await_ns, ready_ns;      /* of tasks */

    /* Of the threads that run the line. */
    double requests;  /* to any handler; 0 if unknown */
    double server_ns; /* the CPU time that the user's code has no part in */
};

/* One for each frame, under the same number. */
struct line {
    const struct stack_frame *frame;
    struct line *function; /* the first of its function's lines, which stands for them all */
    struct line *library;  /* likewise for its package or C library; NULL if it is of none */
    enum owner owner;
    bool passes_on; /* what a library does beneath it is not of its asking */
    const struct known_function *known;
    double ns, total_ns;  /* without its callees, and with them */
    double dispatched_ns; /* CPU time and waits of the handlers that it calls through a library */
    struct line_calls calls;

    /* Of a function: the evidence of a finding that tells of its unclaimed time too, or NULL. */
    struct result *covered_by;
};

/* One for each stack, under the same number. */
struct call_path {
    struct line *charged;
    const struct stack_frame *callee;   /* that the charged line calls; NULL if it is innermost */
    const struct known_function *known; /* the outermost below the charged line, or NULL */
    const struct stack *call; /* ends in that one, or else in the first there that is no wrapper */
    double total_ns;          /* with its callees */

    /* A handler is a function of the user's that a library calls. This is the innermost, or NULL.
     */
    const struct stack *handler;
    const struct call_path *handler_caller;
    struct line *dispatcher; /* the user's line that called that library, or NULL */

    bool is_importing;  /* the import system is at work, with no frame of the user's beneath it */
    bool is_startup;    /* a module is being loaded, which happens once */
    bool is_of_main;    /* it starts where a program does */
    bool is_long_lived; /* it is of such a task */
};

struct wait {
    const char *detail; /* the row's, unless its stack tells better */
    enum reason reason;
    uint64_t ns, count;  /* a task's waits have no count */
    uint64_t blocked_ns; /* for which an event loop was blocked, be it by computing */
    bool is_task;
    bool is_delay; /* and not idleness: see delays.h */
    bool is_claimed;
};

/* One for each row that has a place. */
struct charge {
    const struct row *row;
    const struct stack *stack;        /* without its native frames, unless it has no others */
    const struct stack_frame *native; /* the one that tells most of what it runs, or NULL */
    const struct stack_frame *kernel; /* what the kernel does beneath that, or NULL */
    struct call_path *path;
    struct line *leaf;
    uint64_t ns; /* sampled, without collections and without the cost of counting */
    uint64_t gc_ns;
    struct wait wait;
    bool are_counts_claimed;        /* and so hidden from the later rules */
    const struct line *claimed_for; /* by the rule that is running; or NULL */
    const struct result *claimant;  /* the evidence of the finding that has its time; or NULL */
};

struct charges {
    const struct result *result;
    struct stacks *stacks;
    const struct known_function *(*recognize)(const struct stack_frame *frame);
    struct line *lines;
    size_t line_count;
    struct call_path *paths;
    size_t path_count;
    struct charge *items;
    size_t count;
    double total_ns; /* all that was sampled, but for the cost of counting */
    double gc_ns;
    struct wall wall;
    bool has_user;     /* some frame is the user's */
    bool is_unmatched; /* there are globs, and no file fits them */
};

/* Give it the first three, and zeros. The stacks must be empty. blame_assign() comes next. */
void charges_gather(struct charges *charges, const struct strings *charge_to);
void charges_release(struct charges *charges);

uint64_t charge_value(const struct charges *charges, const struct charge *charge,
                      const char *counter);

const char *charges_counter(const struct charges *charges, const struct cell *cell);

/* Whether the charged line is itself the innermost, and has not called a library. */
bool charge_is_direct(const struct charge *charge);

/* Whether the line is there to run handlers, going by their time beside so much of its own. */
bool line_dispatches(const struct line *line, double own_ns);

bool charges_are_timed(const struct charges *charges);
double charges_share(const struct charges *charges, double ns); /* NAN unless they are timed */

/* The share of the time that is under no frame. */
double charges_placeless(const struct charges *charges);

/* Whether the time is 0 only because sampling has missed the program. */
bool charges_missed_all(const struct charges *charges);

/* Each declares the variable that it is named after. */
#define FOR_EACH_CHARGE(of)                                                                        \
    for (struct charge *charge = (of)->items; charge < (of)->items + (of)->count; charge++)
#define FOR_EACH_LINE(of)                                                                          \
    for (struct line *line = (of)->lines; line < (of)->lines + (of)->line_count; line++)
#define FOR_EACH_CELL(of)                                                                          \
    for (const struct cell *cell = (of)->cells; cell < (of)->cells + (of)->cell_count; cell++)

#endif
