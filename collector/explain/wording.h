/* Findings in words. Both return 0 or -ENOMEM. */
#ifndef EXPLAIN_WORDING_H
#define EXPLAIN_WORDING_H

#include "explain/charges.h"

/* Gives a finding its text and its advice, from its evidence. */
int wording_of_finding(const struct charges *charges, struct finding *finding);

/* Says what could not be looked for in this result, and how to get it. */
int wording_of_gaps(const struct charges *charges, struct strings *notes);

#endif
