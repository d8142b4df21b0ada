#include "model/reasons.h"

#include <string.h>

#include <vmtally/catalogue.h>

#include "base/array.h"

#define AS_REASON(ID, name, cause, advice) {#name, cause, advice},
static const struct miss_reason reasons[] = {VMT_MISS_REASONS(AS_REASON)};

const struct miss_reason *miss_reason_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        if (strcmp(reasons[i].name, name) == 0)
            return &reasons[i];
    }
    return NULL;
}
