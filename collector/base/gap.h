/* How a module says that counts have been missed. */
#ifndef BASE_GAP_H
#define BASE_GAP_H

#include <vmtally/problems.h>

/* A lasting gap leaves a process uncounted, so it also concerns every later interval. */
enum extent { PASSING, LASTING };

/* `why` is a warning for the user. */
typedef void gap_visitor(void *context, enum extent extent, enum problem_code code,
                         const char *why);

#endif
