#include "explain/rules.h"

#include <fnmatch.h>

#include "base/array.h"

/* X(kind, number). Rules run from the top, and a sample goes to the first that claims it. The
 * numbers, from 0 without a gap, order the findings of equal cost. */
#define RULES(X)                                                                                   \
    X(deadlock, 9)                                                                                 \
    X(gc, 1)                                                                                       \
    X(gil, 2)                                                                                      \
    X(imports, 6)                                                                                  \
    X(blocked_loop, 10)                                                                            \
    X(gil_holder, 11)                                                                              \
    X(round_trips, 12)                                                                             \
    X(serial_awaits, 13)                                                                           \
    X(wait, 14)                                                                                    \
    X(class_creation, 7)                                                                           \
    X(exceptions, 3)                                                                               \
    X(rare_event, 8)                                                                               \
    X(specialization, 4)                                                                           \
    X(allocation, 5)                                                                               \
    X(memory_growth, 16)                                                                           \
    X(library, 15)                                                                                 \
    X(hot_line, 0)

#define AS_DECLARATION(kind, number) extern const struct rule rule_##kind;
#define AS_RULE(kind, number) [number] = &rule_##kind,
#define AS_NUMBER(kind, number) number,
RULES(AS_DECLARATION)
const struct rule *const rules[] = {RULES(AS_RULE)};
const unsigned rule_order[] = {RULES(AS_NUMBER)};
const size_t rule_count = ARRAY_LENGTH(rules);
_Static_assert(ARRAY_LENGTH(rules) == ARRAY_LENGTH(rule_order), "give a new rule the next number");

const struct known_function *rules_known_function(const struct stack_frame *frame)
{
    for (size_t i = 0; i < rule_count; i++) {
        for (const struct known_function *one = rules[i]->functions; one && one->file; one++) {
            if (fnmatch(one->file, frame->file, 0) == 0 &&
                fnmatch(one->function, frame->function, 0) == 0)
                return one;
        }
    }
    return NULL;
}
