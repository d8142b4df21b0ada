/* vmtally diff: what changed between two results, and a gate for CI. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/options.h"
#include "cli/thread_option.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "compare/false_positives.h"
#include "compare/function_rises.h"
#include "input/input.h"
#include "model/kind.h"
#include "present/writer.h"

#define PER_TAKES "--per takes 'second' or a counter: "

struct diff_options {
    struct view_options view;
    const char *thread;
    struct comparison_options comparing;
    struct vmt_selection *unit; /* the counters of --per; NULL for seconds */
    char *inputs[SIDES];
};

enum { OPTION_PER = 0x2000, OPTION_MIN_COUNT, OPTION_STRIP_PREFIX, OPTION_FAIL_OVER };

static const struct argp_option option_table[] = {
    {"per", OPTION_PER, "second|COUNTER", 0, "Compare rates: divide each side by this", 0},
    {"min-count", OPTION_MIN_COUNT, "N", 0, "Ignore what is under N on both sides", 0},
    {"strip-prefix", OPTION_STRIP_PREFIX, "DIR", 0, "Remove DIR from paths; may be repeated", 0},
    {"fail-over", OPTION_FAIL_OVER, "PERCENT", 0, "Exit with 3 if a count is that much worse", 0},
    {0},
};

static const char help[] =
    "Show what changed from BASE to HEAD, the largest changes first.\v"
    "BASE and HEAD are each a JSON result, a pystats dump or a folder of them.\n\n"
    "Examples:\n"
    "  vmtally diff main.json branch.json --by function -o diff.md\n"
    "  vmtally diff monday.json friday.json --per event.py_start\n"
    "  vmtally diff main.json branch.json --fail-over 5 --min-count 1000\n"
    "  vmtally diff main.json branch.json --by region --fail-over 1 -o comment.md";

static void parse_per(struct diff_options *options, const char *text)
{
    char reason[256];

    vmt_selection_free(options->unit);
    options->unit = NULL;
    options->comparing.per = "second";
    if (strcasecmp(text, "second") == 0 || strcasecmp(text, "seconds") == 0)
        return;
    options->comparing.per = text;

    int err = vmt_selection_parse(NULL, text, &options->unit, reason, sizeof(reason));
    if (err == -EINVAL)
        options_refuse(PER_TAKES "%s", reason);
    if (err)
        exit(message_error(STATUS_FAILED, "%s", reason));
}

static void parse_percent(struct comparison_options *comparing, char *text)
{
    if (text_ends_with(text, "%"))
        text[strlen(text) - 1] = '\0';
    comparing->fail_over = options_number("--fail-over", text);
    comparing->gates = true;
}

static void check_options(const struct diff_options *options)
{
    const struct format *format = options->view.format;
    char names[FORMAT_NAMES_SIZE];

    if (!options->inputs[HEAD])
        options_refuse("diff needs two inputs, BASE and HEAD");
    if (strcmp(options->inputs[BASE], "-") == 0 && strcmp(options->inputs[HEAD], "-") == 0)
        options_refuse("only one of BASE and HEAD can come from stdin; save the other in a file");
    if (!format_serves(format, FORMAT_FOR_COMPARISON))
        options_refuse("diff has no %s format; choose from %s", format->name,
                       format_names(names, FORMAT_FOR_COMPARISON));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct diff_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view;
        state->child_inputs[1] = &options->thread;
        return 0;
    case OPTION_PER:
        parse_per(options, argument);
        return 0;
    case OPTION_MIN_COUNT:
        options->comparing.min_count = options_count("--min-count", argument, 0, UINT64_MAX);
        return 0;
    case OPTION_STRIP_PREFIX:
        strings_append(&options->comparing.prefixes, argument);
        return 0;
    case OPTION_FAIL_OVER:
        parse_percent(&options->comparing, argument);
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num >= SIDES)
            options_refuse("diff takes two inputs; put the results of one side in a folder");
        options->inputs[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_SUCCESS:
        check_options(options);
        options->comparing.view = options->view.view;
        options->comparing.wants_stacks = options->view.format->document.is_page;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* The unit may be a set or a glob, whose counters add up: each thing once, and like with like. */
static long double units_in(const struct vmt_selection *unit, const struct result *result)
{
    long double sums[KIND_TIERS] = {0};
    unsigned tier = 0;

    if (!unit)
        return result->nanoseconds / 1e9L;
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (vmt_selection_has(unit, counter.name))
            sums[kind_tier(counter.name)] += counter.total;
    }
    while (tier + 1 < KIND_TIERS && sums[tier] == 0)
        tier++;
    return sums[tier];
}

static int check_side(const struct diff_options *options, int side, const struct result *result,
                      long double *divisor)
{
    const char *path = options->inputs[side];
    const char *per = options->comparing.per;

    *divisor = units_in(options->unit, result);
    if (per && *divisor == 0)
        return message_error(-EDOM, "%s: cannot compare per %s: %s; choose another --per", path,
                             per, options->unit ? "it is 0 or was not counted" : "it has no time");

    /* A gate that looked at nothing must not pass. */
    unsigned missing = view_keys(&options->view.view) & ~by_reachable(result->by);
    char names[BY_NAMES_SIZE];
    if (options->comparing.gates && missing)
        return message_error(-ENODATA, "%s: no rows by %s to gate on; count with --by", path,
                             by_names(names, missing));
    return 0;
}

static int present(struct writer *writer, const struct comparison *comparison)
{
    int err = writer_write_comparison(writer, comparison);

    if (err && err != -EPIPE)
        return STATUS_FAILED;
    if (comparison->gate.outcome == GATE_UNDECIDED)
        return message_error(STATUS_FAILED, "the gate %s", comparison->gate.words);
    if (comparison->failures)
        return message_error(STATUS_WORSE, "%zu count%s worse by more than %g%%",
                             comparison->failures, comparison->failures == 1 ? " is" : "s are",
                             comparison->options->fail_over);
    return STATUS_OK;
}

static int make_comparison(const struct comparison_options *comparing,
                           struct comparison *comparison)
{
    const struct result *const *kept = comparing->pairing->kept;
    int err = comparison_make(comparing, kept[BASE], kept[HEAD], comparison);

    if (err)
        return message_error(err, "cannot compare the results: %s", result_strerror(err));
    function_rises_find(comparison);
    return 0;
}

static int compare(const struct diff_options *options, struct result *const sides[SIDES],
                   struct writer *writer)
{
    struct comparison_options comparing = options->comparing;
    const struct gate_rules rules = {comparing.view.selection, comparing.min_count, comparing.gates,
                                     comparing.fail_over};
    struct comparison comparison = {0};
    struct pairing pairing;

    pairing_make(sides[BASE], sides[HEAD], &rules, &pairing);
    comparing.pairing = &pairing;

    int err = check_side(options, BASE, pairing.kept[BASE], &comparing.base_divisor);
    if (!err)
        err = check_side(options, HEAD, pairing.kept[HEAD], &comparing.head_divisor);
    if (!err)
        err = make_comparison(&comparing, &comparison);
    if (!err && false_positives_exempt(&comparison, &pairing)) {
        pairing_keep(&pairing);
        comparison_release(&comparison);
        err = make_comparison(&comparing, &comparison);
    }

    int status = err ? STATUS_FAILED : present(writer, &comparison);
    comparison_release(&comparison);
    pairing_release(&pairing);
    return status;
}

static int load(const struct diff_options *options, int side, struct result *sides[SIDES])
{
    return input_load(&options->inputs[side], 1, &sides[side])
               ?: thread_option_apply(options->thread, options->inputs[side], &sides[side]);
}

static int diff(const struct diff_options *options)
{
    const struct writer_options writing = {
        .format = options->view.format, .path = options->view.path, .standard = STDOUT_FILENO};
    struct result *sides[SIDES] = {0};
    struct writer *writer;
    int status = STATUS_FAILED;

    if (!writer_open(&writing, &writer) && !load(options, BASE, sides) &&
        !load(options, HEAD, sides)) {
        view_options_check_saved(options->view.view.selection, "", sides[BASE], sides[HEAD]);
        view_options_check_saved(options->unit, PER_TAKES, sides[BASE], sides[HEAD]);
        status = compare(options, sides, writer);
    }
    result_free(sides[BASE]);
    result_free(sides[HEAD]);
    writer_close(writer);
    return status;
}

int diff_main(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {.argp = &view_options_argp}, {.argp = &thread_option_argp}, {0}};
    static const struct argp argp = {.options = option_table,
                                     .parser = parse_option,
                                     .args_doc = "BASE HEAD",
                                     .doc = help,
                                     .children = children};
    struct diff_options options = {.view = {.use = FORMAT_FOR_COMPARISON}};

    options_parse(&argp, argc, argv, 0, &options);
    int status = diff(&options);
    strings_clear(&options.comparing.prefixes);
    vmt_selection_free(options.unit);
    view_options_release(&options.view);
    return status;
}
