/* The table of rules. */
#ifndef EXPLAIN_RULES_H
#define EXPLAIN_RULES_H

#include "explain/search.h"

extern const struct rule *const rules[]; /* by number */
extern const unsigned rule_order[];      /* the numbers, in the order in which the rules run */
extern const size_t rule_count;

const struct known_function *rules_known_function(const struct stack_frame *frame); /* or NULL */

#endif
