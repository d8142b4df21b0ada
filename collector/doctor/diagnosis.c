#include "doctor/diagnosis.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define PREFIX "vmtally: "
#define SEPARATOR "; "

struct diagnosis diagnosis_make(enum outcome outcome, const char *format, ...)
{
    struct diagnosis diagnosis = {.outcome = outcome};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(diagnosis.text, sizeof(diagnosis.text), format, arguments);
    va_end(arguments);
    return diagnosis;
}

/* The last message, without its prefix. Each is one line. */
static const char *last_message(char *messages)
{
    const char *last = "it failed; try `vmtally stat --verbose`";
    char *rest;

    for (char *line = strtok_r(messages, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (text_starts_with(line, PREFIX))
            last = line + strlen(PREFIX);
    }
    return last;
}

struct diagnosis diagnosis_from(int (*attempt)(void *context), void *context, const char *success)
{
    char messages[8192] = "";
    FILE *real = stderr, *capture = memory_check(fmemopen(messages, sizeof(messages) - 1, "w"));
    int err;

    stderr = capture; /* glibc allows this */
    err = attempt(context);
    stderr = real;
    fclose(capture);
    return err ? diagnosis_make(OUTCOME_FAILED, "%s", last_message(messages))
               : diagnosis_make(OUTCOME_OK, "%s", success);
}

void diagnosis_print(FILE *out, const char *subject, const struct diagnosis *diagnosis)
{
    static const char *const outcomes[] = {"ok", "warning", "FAILED", "skipped"};
    struct diagnosis split = *diagnosis;
    bool is_trouble = diagnosis->outcome == OUTCOME_WARNING || diagnosis->outcome == OUTCOME_FAILED;
    char *remedy = is_trouble ? strstr(split.text, SEPARATOR) : NULL;

    if (remedy)
        *remedy = '\0';
    fprintf(out, "%-8s %-12s ", outcomes[diagnosis->outcome], subject);
    text_put_printable(out, split.text);
    if (remedy) {
        fprintf(out, "\n%-8s %-12s remedy: ", "", "");
        text_put_printable(out, remedy + strlen(SEPARATOR));
    }
    putc('\n', out);
    fflush(out);
}
