/* What one of the doctor's checks has found. */
#ifndef DOCTOR_DIAGNOSIS_H
#define DOCTOR_DIAGNOSIS_H

#include <stdio.h>

#include "base/message.h"

enum outcome {
    OUTCOME_OK,
    OUTCOME_WARNING, /* vmtally works, with some loss */
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
};

/* Any outcome but OK and SKIPPED has a remedy, after the text's first "; ". That is the
 * form of every error message too, so one can stand as a diagnosis. */
struct diagnosis {
    enum outcome outcome;
    char text[1024];
};

struct diagnosis diagnosis_make(enum outcome outcome, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs code that reports its own failure, and makes a diagnosis of the report. */
struct diagnosis diagnosis_from(int (*attempt)(void *context), void *context, const char *success);

void diagnosis_print(FILE *out, const char *subject, const struct diagnosis *diagnosis);

#endif
