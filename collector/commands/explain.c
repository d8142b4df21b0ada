/* vmtally explain: says what is slow and why, in running programs or in saved results. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/options.h"
#include "cli/target_checks.h"
#include "cli/target_options.h"
#include "cli/thread_option.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "explain/condense.h"
#include "explain/findings.h"
#include "input/input.h"
#include "present/writer.h"
#include "sources/session.h"

#define USUAL_DURATION (10 * SECOND)

enum { OPTION_DEEP = 0x300 };

struct explain_options {
    struct target_options target;
    struct view_options view;
    const char *thread;
    struct session_options session;
    char **inputs;
    size_t input_count;
    bool is_deep;
};

static const char help[] =
    "Say what is slow and why: the costliest causes, each with your own line, the evidence and "
    "what to change."
    "\vRunning processes are watched for 10 seconds, unless -d is given. An INPUT is a saved "
    "result, best one that explain wrote.\n\n"
    "Examples:\n"
    "  vmtally explain -- python app.py\n"
    "  vmtally explain -p 1234 --children -o slow.json\n"
    "  vmtally explain slow.json -o slow.html";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct explain_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->view;
        state->child_inputs[2] = &options->session.rate;
        state->child_inputs[3] = &options->thread;
        return 0;
    case OPTION_DEEP:
        options->is_deep = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->quoted)
            return ARGP_ERR_UNKNOWN;
        /* The words before this one have been parsed, so their places are free. */
        options->inputs = state->argv + 1;
        options->inputs[options->input_count++] = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void check_source(const struct explain_options *options)
{
    const struct target_options *target = &options->target;

    if (!options->input_count && !target_is_given(target))
        options_refuse("nothing to explain; give -- COMMAND, -p PID, -a or a saved result");
    if (options->input_count && (target_is_given(target) || target->duration_ns ||
                                 target->python_count || options->session.rate || options->is_deep))
        options_refuse(
            "'%s' is taken for a saved result, which needs no target, -d, --rate or --deep; "
            "put -- before a COMMAND",
            options->inputs[0]);
}

static void parse_options(int argc, char **argv, struct explain_options *options)
{
    static const struct argp_child children[] = {
        {&target_options_argp, 0, NULL, 0},
        {&view_options_output_argp, 0, NULL, 0},
        {&rate_option_argp, 0, NULL, 3},
        {&thread_option_argp, 0, NULL, 0},
        {0},
    };
    static const struct argp_option own[] = {
        {"deep", OPTION_DEEP, NULL, 0, "Count everything exactly, which slows the program down", 3},
        {0},
    };
    static const struct argp argp = {
        .options = own,
        .parser = parse,
        .args_doc = "-- COMMAND...\n-p PID[,PID]\n-a\nINPUT...",
        .doc = help,
        .children = children,
    };
    struct target_options *target = &options->target;
    char names[FORMAT_NAMES_SIZE], *set;

    target->is_optional = target->takes_any_python = true;
    options->view.use = FORMAT_FOR_FINDINGS;
    options_parse(&argp, argc, argv, ARGP_IN_ORDER, options);
    check_source(options);
    if (!format_serves(options->view.format, FORMAT_FOR_FINDINGS))
        options_refuse("the format %s cannot hold findings; use %s", options->view.format->name,
                       format_names(names, FORMAT_FOR_FINDINGS));
    if (!target->command && !target->duration_ns)
        target->duration_ns = USUAL_DURATION;
    set = findings_set(options->is_deep);
    view_options_default(&options->view, set);
    free(set);
    options->session.target = target;
    options->session.selection = options->view.view.selection;
    options->session.by = FINDINGS_KEYS;
    options->session.c_depth = options->view.view.native ? ALL_C_FRAMES : INNERMOST_C_FRAME;
    options->session.pools_threads = !options->thread;
    options->session.is_light = !options->is_deep;
    options->session.keeps_timeline = true;
}

static int explain(const struct explain_options *options, const struct result *result,
                   struct writer *writer)
{
    struct findings findings;
    int err;

    findings_make(result, &options->view.view.charge_to, &findings);
    err = writer_write_findings(writer, result, &findings);
    if (!err && options->view.path && options->view.format == &format_timeline)
        message_note("wrote the timeline to %s", options->view.path);
    else if (!err && options->view.path)
        message_note("wrote %zu finding%s to %s", findings.count, findings.count == 1 ? "" : "s",
                     options->view.path);
    findings_release(&findings);
    /* A reader such as head has seen all that it wanted. */
    return err == -EPIPE ? 0 : err;
}

static int explain_inputs(const struct explain_options *options, struct writer *writer)
{
    struct result *sum = NULL;
    int err = input_load(options->inputs, options->input_count, &sum);

    if (!err)
        err = thread_option_apply(options->thread, "the input", &sum);
    if (!err)
        err = explain(options, sum, writer);
    result_free(sum);
    return err;
}

static int explain_run(const struct explain_options *options, struct session *session,
                       struct writer *writer)
{
    struct result *result = NULL;
    int err;

    children_hint(&options->target);
    while (session_wait(session, -1, -1) != WAIT_STOPPED)
        continue;
    err = session_check(session);
    if (!err)
        err = session_take(session, &result);
    session_guard(session, true);
    if (!err)
        err = thread_option_apply(options->thread, "the run", &result);
    if (!err) {
        struct result *whole = result;

        result = condense(whole, &options->view.view.charge_to);
        result_free(whole);
        err = explain(options, result, writer);
    }
    session_guard(session, false);
    result_free(result);
    return err;
}

static int run(const struct explain_options *options)
{
    /* The result is written whole, so that it can be explained again in other ways. */
    static const struct view whole = {0};
    const struct writer_options output = {
        .view = &whole,
        .format = options->view.format,
        .path = options->view.path,
        .standard = options->target.command ? STDERR_FILENO : STDOUT_FILENO,
    };
    struct session *session = NULL;
    struct writer *writer = NULL;
    int err = writer_open(&output, &writer);

    if (!err && options->input_count)
        err = explain_inputs(options, writer);
    else if (!err)
        err = session_start(&options->session, &session) ?: explain_run(options, session, writer);
    writer_close(writer);
    return session_stop(session, &options->target, err);
}

int explain_main(int argc, char **argv)
{
    struct explain_options options = {0};
    int status;

    parse_options(argc, argv, &options);
    status = run(&options);
    view_options_release(&options.view);
    return status;
}
