/* A comparison for programs. */
#include "format/changes.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "format/csv.h"
#include "format/json.h"

static const char *const verdicts[] = {
    [VERDICT_NEUTRAL] = "neutral", [VERDICT_BETTER] = "better", [VERDICT_WORSE] = "worse"};

static size_t shown(const struct comparison *comparison, const struct changes *changes)
{
    size_t top = comparison->options->view.top;

    return top ? MIN(top, changes->count) : changes->count;
}

static void put_difference(FILE *out, const struct comparison *comparison,
                           const struct change *change)
{
    fprintf(out, comparison->options->per ? "%.9Lg" : "%.0Lf", change->after - change->before);
}

static void put_percent(FILE *out, const struct change *change, const char *if_new)
{
    if (isinf(change_percent(change)))
        fputs(if_new, out);
    else
        fprintf(out, "%.9g", change_percent(change));
}

static void print_json_change(FILE *out, const struct comparison *comparison,
                              const struct change *change)
{
    putc('{', out);
    if (change->key) {
        fputs("\"key\": ", out);
        json_print_key(out, change->key);
        fputs(", ", out);
    }
    fputs("\"counter\": ", out);
    text_put_json(out, change->counter);
    fprintf(out, ", \"base\": %" PRIu64 ", \"head\": %" PRIu64, change->base, change->head);
    if (comparison->options->per)
        fprintf(out, ", \"base_rate\": %.9Lg, \"head_rate\": %.9Lg", change->before, change->after);
    fputs(", \"change\": ", out);
    put_difference(out, comparison, change);
    fputs(", \"percent\": ", out);
    put_percent(out, change, "null");
    fprintf(out, ", \"verdict\": \"%s\", \"fails\": %s}", verdicts[change->verdict],
            change->fails ? "true" : "false");
}

static void print_json_changes(FILE *out, const struct comparison *comparison, const char *name,
                               const struct changes *changes)
{
    fprintf(out, ",\n \"%s\": [", name);
    for (size_t i = 0; i < shown(comparison, changes); i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        print_json_change(out, comparison, &changes->items[i]);
    }
    putc(']', out);
}

void changes_print_json(FILE *out, const struct comparison *comparison)
{
    fputs("{\"format\": \"vmtally-diff\", \"version\": 1,\n \"base\": {", out);
    json_print_description(out, comparison->base, ", ");
    fputs("},\n \"head\": {", out);
    json_print_description(out, comparison->head, ", ");
    fputs("},\n \"per\": ", out);
    if (comparison->options->per)
        text_put_json(out, comparison->options->per);
    else
        fputs("null", out);
    fprintf(out, ",\n \"failures\": %zu,\n \"warnings\": ", comparison->failures);
    json_print_strings(out, &comparison->warnings);
    print_json_changes(out, comparison, "changes", &comparison->totals);
    fputs(",\n \"by\": ", out);
    json_print_by(out, comparison->by);
    print_json_changes(out, comparison, "rows", &comparison->rows);
    fputs("}\n", out);
}

static void print_csv_changes(FILE *out, const struct comparison *comparison,
                              const struct changes *changes)
{
    for (size_t i = 0; i < shown(comparison, changes); i++) {
        const struct change *change = &changes->items[i];

        if (comparison->by)
            csv_print_text(out, change->key ? "row" : "total");
        csv_print_key(out, comparison->by, change->key);
        csv_print_text(out, change->counter);
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",", change->base, change->head);
        if (comparison->options->per)
            fprintf(out, "%.9Lg,%.9Lg,", change->before, change->after);
        put_difference(out, comparison, change);
        putc(',', out);
        put_percent(out, change, "");
        fprintf(out, ",%s,%s\n", verdicts[change->verdict], change->fails ? "true" : "false");
    }
}

void changes_print_csv(FILE *out, const struct comparison *comparison)
{
    fputs(comparison->by ? "scope," : "", out);
    csv_print_key_header(out, comparison->by);
    fprintf(out, "counter,base,head,%schange,percent,verdict,fails\n",
            comparison->options->per ? "base_rate,head_rate," : "");
    print_csv_changes(out, comparison, &comparison->totals);
    print_csv_changes(out, comparison, &comparison->rows);
}
