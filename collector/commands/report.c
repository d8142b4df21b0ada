/* vmtally report: adds up saved results, and shows them through a view. */
#include <errno.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/thread_option.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "input/input.h"
#include "present/writer.h"

struct report_options {
    struct view_options view;
    const char *thread;
    char **inputs;
    size_t input_count;
};

static const char help[] =
    "Add up saved results, then filter, regroup and print them.\v"
    "An INPUT is a JSON result, a pystats dump, the output of summarize_stats.py --json-output, "
    "a folder of those, or - for stdin.\n\n"
    "Examples:\n"
    "  vmtally report results/ --by script -e rare\n"
    "  vmtally report run.json -e spec --by line,detail --file 'app/*'\n"
    "  vmtally report /tmp/py_stats -o report.html";

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;

    (void)argument;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view;
        state->child_inputs[1] = &options->thread;
        return 0;
    case ARGP_KEY_ARGS:
        options->inputs = state->argv + state->next;
        options->input_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse("report needs a result, a pystats dump or a folder of them");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int report(const struct report_options *options)
{
    const struct writer_options writing = {
        .view = &options->view.view,
        .format = options->view.format,
        .path = options->view.path,
        .standard = STDOUT_FILENO,
        .neighbours = true,
    };
    struct writer *writer;
    struct result *sum = NULL;
    int err = writer_open(&writing, &writer);

    if (!err)
        err = input_load(options->inputs, options->input_count, &sum);
    if (!err)
        err = thread_option_apply(options->thread, "the input", &sum);
    if (!err) {
        view_options_check_saved(options->view.view.selection, "", sum, NULL);
        err = writer_write(writer, sum, true);
    }
    result_free(sum);
    writer_close(writer);
    return err;
}

int report_main(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {.argp = &view_options_argp}, {.argp = &thread_option_argp}, {0}};
    static const struct argp argp = {
        .parser = parse_option, .args_doc = "INPUT...", .doc = help, .children = children};
    struct report_options options = {0};

    options_parse(&argp, argc, argv, 0, &options);
    int err = report(&options);
    view_options_release(&options.view);

    /* A reader such as head(1) may leave when it has seen enough. */
    return err && err != -EPIPE ? STATUS_FAILED : STATUS_OK;
}
