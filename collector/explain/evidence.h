/* A finding's evidence: a result whose rows say which type, module, thread or callee. */
#ifndef EXPLAIN_EVIDENCE_H
#define EXPLAIN_EVIDENCE_H

#include <stdio.h>

#include "model/result.h"

#define NAME "%.60s" /* prints that of a type, module, thread or function */

/* Adds to a total and a row. Evidence is a part of a result's rows, so its sums cannot overflow. */
void evidence_add(struct result *evidence, const struct key *key, const char *counter,
                  uint64_t value);

double evidence_sum(const struct result *evidence, const char *glob);
const char *evidence_top_counter(const struct result *evidence, const char *glob); /* or NULL */

struct top_row {
    const struct key *key; /* its texts are empty if there is no row */
    double part;           /* of the counter's total */
};
struct top_row evidence_top_row(const struct result *evidence, const char *counter);

void evidence_print_number(FILE *out, double number, const char *one, const char *many);

/* How much of what it takes to trust a number from that counter of the result this one has. From 1
 * it is enough: any exact count is, but not an estimate from the few hits of some bursts. */
double evidence_support(const struct result *result, const char *counter, double number);

/* The most that the true number can be, as far as the chance of being seen in a burst goes. */
double evidence_at_most(const struct result *result, const char *counter, double number);

/* Prints a number that comes from that counter of the result, with ~ if it is estimated. */
void evidence_print_estimate(FILE *out, const struct result *result, const char *counter,
                             double number, const char *one, const char *many);

/* As in "1,200 exceptions (mostly KeyError)". Prints only if there were enough to say so. */
bool evidence_print_count(FILE *out, const struct result *evidence, const char *counter,
                          const char *one, const char *many);

#endif
