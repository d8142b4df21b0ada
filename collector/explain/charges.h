/* A result's rows, each with the line that it is charged to: the innermost of those on its stack
 * that are nearest to the user. Functions that return int give 0 or an error of the result's. */
#ifndef EXPLAIN_CHARGES_H
#define EXPLAIN_CHARGES_H

#include "explain/causes.h"
#include "model/owner.h"

/* One for each frame. What follows `errand` is worked out by the other files of this folder. */
struct line {
    const struct stack_frame *frame;
    struct line *function; /* one of its function's lines, which stands for them all */
    enum owner owner;
    const struct errand *errand;

    struct account {
        double believable_ns; /* the most that its counts can explain */
        double suspect_ns;    /* the time that they would have to */
        double blamed;        /* nanoseconds, or whatever else picks the finding's line */
        double function_blamed;
        struct finding *finding;
    } accounts[CAUSE_COUNT];

    struct favourite {
        struct line *line;
        uint64_t weight;
    } raiser, function_raiser; /* where most of the exceptions that came through here start */
    bool starts_exceptions;

    uint64_t families; /* a bit for each that misses here */
    uint64_t misses, class_misses;
    struct class_blame *class; /* to which most of the latter are due */
    uint64_t class_weight;
};

/* One for each stack. */
struct route {
    struct line *charged;
    const struct stack_frame *callee; /* that the charged line calls; NULL if it is the innermost */
    const struct errand *errand;      /* the outermost below the charged line, or NULL */
    double total_ns;                  /* with its callees */
    struct line *class_maker;         /* the line whose new class it is part of, or NULL */
    struct favourite raiser;
};

/* One for each row that has a place. */
struct charge {
    const struct row *row;
    const struct stack *stack;
    struct route *route;
    struct line *leaf;
    uint64_t ns; /* sampled, without collections and without the cost of counting */
    uint64_t gc_ns;
};

struct charges {
    const struct result *result;
    struct stacks *stacks;
    const struct clue **clues; /* by counter */
    struct line *lines;
    size_t line_count;
    struct route *routes;
    size_t route_count;
    struct charge *items; /* the one after the last has no stack */
    size_t count;
    double total_ns; /* all that was sampled, but for the cost of counting */
    double gc_ns;
    bool is_unmatched; /* there are globs, and no file fits them */
};

/* Give it the first two, and zeros. The stacks must be empty. Release it even after a failure. */
int charges_gather(struct charges *charges, const struct strings *charge_to);
void charges_release(struct charges *charges);

uint64_t charge_value(const struct charges *charges, const struct charge *charge,
                      const char *counter);

/* The share of the time that is under no Python frame. */
double charges_placeless(const struct charges *charges);

/* Whether the time is 0 only because sampling has missed the program. */
bool charges_missed_all(const struct charges *charges);

/* Each declares the variable that it is named after. */
#define FOR_EACH_CHARGE(of)                                                                        \
    for (const struct charge *charge = (of)->items; charge < (of)->items + (of)->count; charge++)
#define FOR_EACH_LINE(of)                                                                          \
    for (struct line *line = (of)->lines; line < (of)->lines + (of)->line_count; line++)
#define FOR_EACH_CELL(of)                                                                          \
    for (const struct cell *cell = (of)->cells; cell < (of)->cells + (of)->cell_count; cell++)

#endif
