/* Saved results: whatever is accepted survives a round trip, every format and explain. */
#include "inputs.h"

#include "model/thread_filter.h"

/* One format an input, since some are slow. */
static const struct format *format_for(const struct result *result)
{
    size_t count = 1;

    while (formats[count])
        count++;
    return formats[(result_counter_count(result) + result->processes) % count];
}

static void print_result(FILE *out, const struct result *result)
{
    FILE *ignored = fopen("/dev/null", "w");

    REQUIRE(ignored);
    print_as(format_for(result), format_for(result)->is_binary ? ignored : out, result);
    fclose(ignored);
}

/* A total with callees lies between the place's own count and that of all rows. */
static void require_sound_callees(const struct result *result)
{
    const struct result *callees = result->with_callees;

    for (size_t i = 0; callees && i < result_row_count(callees); i++) {
        const struct row *row = result_row(callees, i);

        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
            const char *name = result_counter(callees, cell->counter).name;

            REQUIRE(strcmp(name, result_counter(result, cell->counter).name) == 0);
            REQUIRE(cell->value >= result_value(result, &row->key, name));
            REQUIRE(cell->value <= result_total(result, name));
        }
    }
}

/* The input's "samples" choose the view. */
static void print_through_view(const struct result *result)
{
    uint64_t choice = result->samples;
    const struct view view = {
        .keeps_timeline = true,
        .by = choice % (2 * (uint64_t)BY_LAST),
        .file = choice & 2 * (uint64_t)BY_LAST ? "*a*" : NULL,
        .charge_to = {(char *[]){"*b*"}, (choice & 4 * (uint64_t)BY_LAST) != 0}};
    struct result *viewed;

    viewed = view_apply(&view, result);
    require_sound_callees(viewed);
    free(printed(print_result, viewed));
    result_free(viewed);
}

static void print_against_itself(FILE *out, const struct result *result)
{
    const struct comparison_options options = {
        .view.by = result->by, .wants_stacks = true, .gates = true};
    struct comparison comparison;

    if (comparison_make(&options, result, result, &comparison) == 0) {
        REQUIRE(comparison.failures == 0);
        if (format_serves(format_for(result), FORMAT_FOR_COMPARISON))
            print_comparison_as(format_for(result), out, &comparison);
    }
    comparison_release(&comparison);
}

static void print_findings(FILE *out, const struct result *result)
{
    const struct format *format = format_for(result);
    struct findings findings;

    findings_make(result, &(struct strings){0}, &findings);
    print_with(format_serves(format, FORMAT_FOR_FINDINGS) ? format : &format_text, out, result,
               &findings);
    findings_release(&findings);
}

static void print_some_threads(const struct result *result)
{
    struct result *some = thread_filter_apply("*7", result);

    if (some) {
        struct result *viewed = view_as_saved(some);

        require_round_trip(print_json, viewed);
        result_free(viewed);
    }
    result_free(some);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = terminated(data, size);
    struct result *result = read_input(bytes, size);

    if (result) {
        require_round_trip(print_json, result);
        print_through_view(result);
        free(printed(print_against_itself, result));
        free(printed(print_findings, result));
        print_some_threads(result);
    }
    result_free(result);
    free(bytes);
    return 0;
}
