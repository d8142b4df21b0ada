#ifndef EXPLAIN_NOTES_H
#define EXPLAIN_NOTES_H

#include "explain/charges.h"
#include "explain/finding.h"

/* Says what could not be looked for in this result, and how to get it. */
void notes_add(const struct charges *charges, struct findings *findings);

#endif
