/* The figures of a comparison, as the formats for programs spell them. */
#ifndef PRESENT_FORMATS_CHANGES_H
#define PRESENT_FORMATS_CHANGES_H

#include <stdio.h>

#include "compare/comparison.h"

/* How many of them --top leaves. */
size_t changes_shown(const struct comparison *comparison, const struct changes *changes);

const char *change_verdict(const struct change *change);
void change_print_difference(FILE *out, const struct comparison *comparison,
                             const struct change *change);
void change_print_percent(FILE *out, const struct change *change, const char *if_new);

#endif
