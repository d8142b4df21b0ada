/* Writing JSON. */
#ifndef FORMAT_JSON_H
#define FORMAT_JSON_H

#include <stdio.h>

#include "model/result.h"

/* A version 1 result, on one line or with a line for each counter and row. */
void json_print_result(FILE *out, const struct result *result, bool one_line);

/* Parts that a comparison shares. The description is a list of members, with
 * `separator` between them. */
void json_print_description(FILE *out, const struct result *result, const char *separator);
void json_print_strings(FILE *out, const struct strings *list);
void json_print_by(FILE *out, unsigned by);
void json_print_key(FILE *out, const struct key *key);

#endif
