#include "present/formats/changes.h"

#include <math.h>
#include <sys/param.h>

const char *change_verdict(const struct change *change)
{
    static const char *const verdicts[] = {
        [VERDICT_NEUTRAL] = "neutral", [VERDICT_BETTER] = "better", [VERDICT_WORSE] = "worse"};

    return verdicts[change->verdict];
}

size_t changes_shown(const struct comparison *comparison, const struct changes *changes)
{
    size_t top = comparison->options->view.top;

    return top ? MIN(top, changes->count) : changes->count;
}

void change_print_difference(FILE *out, const struct comparison *comparison,
                             const struct change *change)
{
    fprintf(out, comparison->options->per ? "%.9Lg" : "%.0Lf", change->after - change->before);
}

void change_print_percent(FILE *out, const struct change *change, const char *if_new)
{
    if (isinf(change_percent(change)))
        fputs(if_new, out);
    else
        fprintf(out, "%.9g", change_percent(change));
}
