/* vmtally trace: a line for each event, as it happens. */
#include <errno.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/target_checks.h"
#include "cli/target_options.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "sources/session.h"
#include "sources/trace/names.h"
#include "sources/trace/options.h"

#define DEFAULT_SET "rare,exception.origin,gc"
#define BUFFER_USUAL_MB 8
#define BUFFER_MOST_MB 1024

struct command_options {
    struct target_options target;
    struct view_options set;
    struct trace_options tracer;
    struct session_options session;
    const char *path;
    const char *format;
};

enum { OPTION_STACK = 0x300, OPTION_FILE, OPTION_BUFFER };

static const struct argp_option option_list[] = {
    {"stack", OPTION_STACK, "N", 0, "show up to N Python callers of each event; at most 32", 0},
    {"file", OPTION_FILE, "GLOB", 0, "only events in source files that match", 0},
    {"format", 'f', "FORMAT", 0, "text, or json for one object a line", 0},
    {"output", 'o', "FILE", 0, "write to FILE; without -f, .json and .jsonl mean json", 0},
    {"buffer", OPTION_BUFFER, "MB", 0, "the ring buffer's size, a power of two; 8 unless given", 0},
    {0},
};

static const char help[] =
    "Print events as they happen, each with its time, process, thread, place and detail."
    "\vWithout -e, the set is " DEFAULT_SET ". Each event costs the program a trap into the "
    "kernel, so count hot ones with `vmtally stat` instead.\n\n"
    "Examples:\n"
    "  vmtally trace -p 1234\n"
    "  vmtally trace -e exception.origin --stack 5 -- python3 app.py\n"
    "  vmtally trace -e 'spec.*.deopt' -a -d 60 -o deopts.jsonl";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct command_options *options = state->input;
    struct trace_options *tracer = &options->tracer;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->set;
        return 0;
    case OPTION_STACK:
        tracer->stack = (unsigned)options_count("--stack", argument, 0, VMT_STACK_DEPTH);
        return 0;
    case OPTION_FILE:
        tracer->file = argument;
        return 0;
    case OPTION_BUFFER:
        options->session.buffer_mb =
            (unsigned)options_count("--buffer", argument, 1, BUFFER_MOST_MB);
        if (options->session.buffer_mb & (options->session.buffer_mb - 1))
            options_refuse("--buffer takes a power of two, such as 64, not '%s'", argument);
        return 0;
    case 'f':
        options->format = options_text_or_json(argument, "a trace");
        return 0;
    case 'o':
        options->path = options_output(argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int run(struct command_options *options)
{
    struct session *session = NULL;
    int err = output_open(options->path, options->target.command ? STDERR_FILENO : STDOUT_FILENO,
                          OUTPUT_STREAM, &options->tracer.output);

    options->session.trace = &options->tracer;
    err = err ?: session_start(&options->session, &session);
    while (!err && session_wait(session, -1, -1) != WAIT_STOPPED)
        continue;
    err = err ?: session_check(session);
    output_close(options->tracer.output);
    /* A reader such as head has seen all that it wanted. */
    return session_stop(session, &options->target, err == -EPIPE ? 0 : err);
}

int trace_main(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&target_options_argp, 0, NULL, 0}, {&view_options_set_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {option_list, parse, "-- COMMAND...\n-p PID[,PID]\n-a", help,
                                     .children = children};
    struct command_options options = {.session.buffer_mb = BUFFER_USUAL_MB};
    const char *term;
    int status;

    options_parse(&argp, argc, argv, ARGP_IN_ORDER, &options);
    if (options.target.no_bpf)
        options_refuse("tracing needs BPF; drop --no-bpf, or count with `vmtally stat`");
    view_options_default(&options.set, DEFAULT_SET);
    target_counters_check(&options.set, &options.target);
    term = names_untraceable(options.set.view.selection);
    if (term)
        options_refuse("'%s' has no probe to trace; count it with `vmtally stat`", term);
    options.session.target = &options.target;
    options.session.selection = options.set.view.selection;
    options.tracer.json = options_want_json(options.format, options.path);
    children_hint(&options.target);
    status = run(&options);
    view_options_release(&options.set);
    return status;
}
