/* Writing CSV. */
#ifndef FORMAT_CSV_H
#define FORMAT_CSV_H

#include <stdio.h>

#include "model/result.h"

struct csv_options {
    unsigned by; /* the key columns */
    bool header;
    const double *elapsed; /* for a first column of seconds, or NULL */
};

/* A line for each counter of each row, and one with empty keys for its
 * unattributed rest, so that any sum over a counter's lines is its total. */
void csv_print_result(FILE *out, const struct result *result, const struct csv_options *options);

/* Parts that a comparison shares. Each field is followed by a comma. A NULL key
 * leaves its fields empty. */
void csv_print_text(FILE *out, const char *text);
void csv_print_key_header(FILE *out, unsigned by);
void csv_print_key(FILE *out, unsigned by, const struct key *key);

#endif
