#include "doctor/finding.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define PREFIX "vmtally: "
#define SEPARATOR "; "

struct finding finding_make(enum verdict verdict, const char *format, ...)
{
    struct finding finding = {.verdict = verdict};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(finding.text, sizeof(finding.text), format, arguments);
    va_end(arguments);
    return finding;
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

struct finding finding_from(int (*attempt)(void *context), void *context, const char *success)
{
    char messages[8192] = "";
    FILE *real = stderr, *capture = memory_check(fmemopen(messages, sizeof(messages) - 1, "w"));
    int err;

    stderr = capture; /* glibc allows this */
    err = attempt(context);
    stderr = real;
    fclose(capture);
    return err ? finding_make(VERDICT_FAILED, "%s", last_message(messages))
               : finding_make(VERDICT_OK, "%s", success);
}

void finding_print(FILE *out, const char *subject, const struct finding *finding)
{
    static const char *const verdicts[] = {"ok", "warning", "FAILED", "skipped"};
    struct finding split = *finding;
    bool is_trouble = finding->verdict == VERDICT_WARNING || finding->verdict == VERDICT_FAILED;
    char *remedy = is_trouble ? strstr(split.text, SEPARATOR) : NULL;

    if (remedy)
        *remedy = '\0';
    fprintf(out, "%-8s %-12s ", verdicts[finding->verdict], subject);
    text_put_printable(out, split.text);
    if (remedy) {
        fprintf(out, "\n%-8s %-12s remedy: ", "", "");
        text_put_printable(out, remedy + strlen(SEPARATOR));
    }
    putc('\n', out);
    fflush(out);
}
