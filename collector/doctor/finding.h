/* What one of the doctor's checks has found. */
#ifndef DOCTOR_FINDING_H
#define DOCTOR_FINDING_H

#include <stdio.h>

#include "base/message.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* vmtally works, with some loss */
    VERDICT_FAILED,
    VERDICT_SKIPPED,
};

/* Any verdict but OK and SKIPPED has a remedy, after the text's first "; ". That is the
 * form of every error message too, so one can stand as a finding. */
struct finding {
    enum verdict verdict;
    char text[1024];
};

struct finding finding_make(enum verdict verdict, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs code that reports its own failure, and makes a finding of the report. */
struct finding finding_from(int (*attempt)(void *context), void *context, const char *success);

void finding_print(FILE *out, const char *subject, const struct finding *finding);

#endif
