/* Saved results: whatever is accepted survives a round trip and every format. */
#include "inputs.h"

/* One format an input, since some are slow. */
static const struct format *format_for(const struct result *result)
{
    size_t count = 1;

    while (format_at(count))
        count++;
    return format_at((result_counter_count(result) + result->processes) % count);
}

static void print_result(FILE *out, const struct result *result)
{
    print_as(format_for(result), out, result);
}

static void print_against_itself(FILE *out, const struct result *result)
{
    const struct comparison_options options = {.view.by = result->by, .gates = true};
    struct comparison comparison;

    if (comparison_make(&options, result, result, &comparison) == 0) {
        REQUIRE(comparison.failures == 0);
        if (format_serves(format_for(result), FORMAT_FOR_COMPARISON))
            format_for(result)->print_comparison(out, &comparison);
    }
    comparison_release(&comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = terminated(data, size);
    struct result *result = read_input(bytes, size);

    if (result) {
        require_round_trip(print_json, result);
        free(printed(print_result, result));
        free(printed(print_against_itself, result));
    }
    result_free(result);
    free(bytes);
    return 0;
}
