/* Why an input was refused. Only the first fault is kept: the rest follow from it. */
#ifndef INPUT_FAULT_H
#define INPUT_FAULT_H

#include <stddef.h>

#include "base/message.h"

struct fault {
    int error;   /* 0, or a negative errno; -EINVAL for bad content */
    size_t line; /* 0 if it concerns the whole input */
    char reason[512];
};

void fault_set(struct fault *fault, size_t line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Records an error from the result model, if it is one. */
void fault_check(struct fault *fault, int error);

#endif
