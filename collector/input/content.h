/* Telling what an input is from its bytes, and reading it. */
#ifndef INPUT_CONTENT_H
#define INPUT_CONTENT_H

#include "input/fault.h"
#include "model/result.h"

/* Merges every result in `bytes`, which a NUL follows, into `*sum`. That starts as
 * NULL, and is the caller's to free even after a fault. */
void content_add(const char *bytes, size_t size, struct result **sum, struct fault *fault);

#endif
