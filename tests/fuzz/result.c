/* Saved results: whatever is accepted survives a round trip and every format. */
#include "inputs.h"

#include "format/changes.h"
#include "format/csv.h"
#include "format/json.h"
#include "format/print.h"
#include "format/prometheus.h"
#include "format/pystats.h"

static void print_json(FILE *out, const struct result *result)
{
    json_print_result(out, result, false);
}

static void print_for_people(FILE *out, const struct result *result)
{
    static const enum format formats[] = {FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_HTML};

    /* One an input, since they share most of their code. */
    enum format format = formats[result_counter_count(result) % 3];
    struct summary_room room = print_room(format, 0);
    struct document document = {0};

    summary_build(&document, result, &room);
    print_document(out, format, &document);
}

static void print_for_programs(FILE *out, const struct result *result)
{
    struct result *totals = result_new();

    csv_print_result(out, result, &(struct csv_options){.by = result->by, .header = true});
    REQUIRE(totals && prometheus_add(totals, result, 2) == 0);
    REQUIRE(prometheus_print(out, totals) == 0);
    result_free(totals);
    if (result->processes % 8 == 0) /* it is slow */
        REQUIRE(pystats_print(out, result) == 0);
}

static void print_against_itself(FILE *out, const struct result *result)
{
    const struct comparison_options options = {.view.by = result->by, .gates = true};
    struct comparison comparison;

    if (comparison_make(&options, result, result, &comparison) == 0) {
        REQUIRE(comparison.failures == 0);
        changes_print_json(out, &comparison);
        changes_print_csv(out, &comparison);
    }
    comparison_release(&comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = terminated(data, size);
    struct result *result = read_input(bytes, size);

    if (result) {
        require_round_trip(print_json, result);
        free(printed(print_for_people, result));
        free(printed(print_for_programs, result));
        free(printed(print_against_itself, result));
    }
    result_free(result);
    free(bytes);
    return 0;
}
