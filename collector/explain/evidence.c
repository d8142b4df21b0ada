#include "explain/evidence.h"

#include <fnmatch.h>
#include <math.h>

#include <vmtally/catalogue.h>

#include "base/text.h"
#include "model/light.h"

#define ENOUGH_HITS 10
#define UNSEEN_HITS 3 /* so many were due, one time in twenty that none is seen */

void evidence_add(struct result *evidence, const struct key *key, const char *counter,
                  uint64_t value)
{
    result_add(evidence, counter, value);
    result_add_row(evidence, key, counter, value);
}

static bool fits(const struct result *result, size_t counter, const char *glob)
{
    return fnmatch(glob, result_counter(result, counter).name, 0) == 0;
}

double evidence_sum(const struct result *evidence, const char *glob)
{
    double sum = 0;

    for (size_t i = 0; i < result_counter_count(evidence); i++)
        sum += fits(evidence, i, glob) ? (double)result_counter(evidence, i).total : 0;
    return sum;
}

const char *evidence_top_counter(const struct result *evidence, const char *glob)
{
    struct counter most = {0};

    for (size_t i = 0; i < result_counter_count(evidence); i++) {
        if (fits(evidence, i, glob) && result_counter(evidence, i).total > most.total)
            most = result_counter(evidence, i);
    }
    return most.name;
}

struct top_row evidence_top_row(const struct result *evidence, const char *counter)
{
    static const struct key none = {.thread = "", .file = "", .function = "", .detail = ""};
    struct top_row top = {&none, 0};
    size_t number;

    if (!counter || !result_find(evidence, counter, &number))
        return top;
    for (size_t i = 0; i < result_row_count(evidence); i++) {
        const struct row *row = result_row(evidence, i);
        double part = (double)row_value(row, number) / (double)result_total(evidence, counter);

        if (part > top.part)
            top = (struct top_row){&row->key, part};
    }
    return top;
}

void evidence_print_number(FILE *out, double number, const char *one, const char *many)
{
    char digits[TEXT_COUNT_SIZE];

    fprintf(out, "%s %s", text_count(digits, (uint64_t)fmin(number, 1e19)),
            number == 1 ? one : many);
}

/* The other estimates have no bias. */
static bool is_from_bursts(const struct result *result, const char *counter)
{
    return result_is_estimate(result, counter) && light_is_in_bursts(counter);
}

double evidence_support(const struct result *result, const char *counter, double number)
{
    return is_from_bursts(result, counter) ? number / (VMT_BURST_SHARE * ENOUGH_HITS) : number;
}

double evidence_at_most(const struct result *result, const char *counter, double number)
{
    return number + (is_from_bursts(result, counter) ? VMT_BURST_SHARE * UNSEEN_HITS : 0);
}

void evidence_print_estimate(FILE *out, const struct result *result, const char *counter,
                             double number, const char *one, const char *many)
{
    double unit = pow(10, fmax(floor(log10(fmax(number, 1))) - 1, 0));
    /* In a run with bursts, an exact total is shared out among its rows by sampling. */
    bool is_placed_by_chance = unit > 1 && is_from_bursts(result, "event.py_start");

    if (result_is_estimate(result, counter) || is_placed_by_chance) {
        number = round(number / unit) * unit;
        /* The program is slower in a burst. */
        fputs(is_from_bursts(result, counter) ? "at least ~" : "~", out);
    }
    evidence_print_number(out, number, one, many);
}

bool evidence_print_count(FILE *out, const struct result *evidence, const char *counter,
                          const char *one, const char *many)
{
    struct top_row top = evidence_top_row(evidence, counter);
    double count = (double)result_total(evidence, counter);

    if (evidence_support(evidence, counter, count) < 1)
        return false;
    evidence_print_estimate(out, evidence, counter, count, one, many);
    if (top.key->detail[0])
        fprintf(out, " (%s" NAME ")",
                top.part == 1    ? ""
                : top.part > 0.5 ? "mostly "
                                 : "such as ",
                top.key->detail);
    return true;
}
