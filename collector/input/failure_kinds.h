/* The names of failure kinds, from the member "_defines" of a pystats summary. */
#ifndef INPUT_FAILURE_KINDS_H
#define INPUT_FAILURE_KINDS_H

#include "base/strings.h"
#include "input/json_reader.h"

#define FAILURE_KIND_NUMBERS 256

/* Start from all zeros. */
struct failure_kinds {
    bool given;
    struct strings names[FAILURE_KIND_NUMBERS]; /* of all families, in lower case */
};

void failure_kinds_read(struct json_reader *reader, struct failure_kinds *kinds);
void failure_kinds_clear(struct failure_kinds *kinds);

/* The name without its family's prefix, or NULL. */
const char *failure_kinds_name(const struct failure_kinds *kinds, const char *family,
                               unsigned number);

#endif
