/* Output that is either whole or absent. */
#ifndef FORMAT_PRINT_H
#define FORMAT_PRINT_H

#include <stdio.h>

#include "base/output.h"

/* Calls `print` and writes all that it printed at once, or nothing if it fails.
 * Reports any failure. */
int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context);

#endif
