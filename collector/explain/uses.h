/* What the CPU time of a finding went on, and how often that was called. */
#ifndef EXPLAIN_USES_H
#define EXPLAIN_USES_H

#include <stdio.h>

#include "explain/charges.h"

/* Names one way to divide the time. Its texts are compared by their addresses. */
struct use_name {
    const char *file;
    const char *function; /* NULL if the charge has no such name */
};
typedef struct use_name use_namer(const struct charge *charge);

/* Some of the samples of a finding. */
struct use {
    const struct charges *charges;
    const struct result *evidence; /* of the finding */
    double whole_ns;               /* likewise */
    double ns;
    struct use_name name;
    const struct charge *example; /* NULL if there is no sample */
};

/* All of them. */
struct use use_of_finding(const struct charges *charges, const struct result *evidence);

/* Of those parts of a finding that have a name, the largest after `rank` others. */
struct use use_largest(const struct use *whole, use_namer *namer, size_t rank);

/* The deepest function beneath the charged lines that has, with its callees, more than that part of
 * the finding. It has no example, and no name if there is none. */
struct use use_deepest(const struct use *whole, double part);

double use_part(const struct use *use);

/* As in "75% of it is in get (django/db/query.py)", and then "20% in render (...)". */
void use_print(FILE *out, const struct use *use, bool is_first);
void use_print_name(FILE *out, const struct use *use);

/* Adds a sentence on the C library that has much of the finding's time, if there is one. */
void use_print_native(FILE *out, const struct use *whole);

/* Adds one on the kernel's part, if that is large. */
void use_print_kernel(FILE *out, const struct use *whole);

/* Prints `lead`, and then as in "1,200 calls of ~0.3 ms", which take `ns` together; without their
 * time if that is 0. It prints nothing if too few were counted. */
void use_print_calls(FILE *out, const char *lead, const struct charges *charges,
                     const char *counter, double calls, double ns);

/* How often the function of that line was started, or what `counter` says, on behalf of `charged`;
 * or of any line, if that is NULL. */
double use_count(const struct charges *charges, const char *counter, const struct line *function,
                 const struct line *charged);

#define USE_STARTS "event.py_start"
#define USE_RESUMES "event.py_resume"
#define USE_CALLS "event.call"

#endif
