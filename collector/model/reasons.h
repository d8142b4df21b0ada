/* Why a specialized instruction missed, and what to do about it. */
#ifndef MODEL_REASONS_H
#define MODEL_REASONS_H

struct miss_reason {
    const char *name;
    const char *cause;
    const char *advice;
};

const struct miss_reason *miss_reason_named(const char *name); /* or NULL */

#endif
