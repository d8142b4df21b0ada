/* vmtally top: rates by event, function and process, live on a terminal. */
#include <curses.h>
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/options.h"
#include "cli/target_checks.h"
#include "cli/target_options.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "sources/session.h"
#include "top/capture.h"
#include "top/screen.h"
#include "top/terminal.h"

#define INTERVAL_LEAST_MS 50
#define INTERVAL_MOST_MS (60ULL * 60 * 1000)
#define WARNINGS_LIMIT 64

struct top_options {
    struct target_options target;
    struct view_options set;
    uint64_t interval_ns;
    unsigned rate;
};

struct top {
    const struct top_options *options;
    struct session *session;
    struct terminal *terminal;
    struct capture capture;
    struct rates *rates;
    struct controls controls;
    struct strings warnings; /* in the order of their coming */
};

static const struct argp_option option_list[] = {
    {"interval", 'I', "MS", 0, "refresh every MS milliseconds; 1000 unless given", 0},
    {0},
};

static const char help[] =
    "Show rates by event, function and process, live."
    "\vWithout -e, the set is that of `vmtally stat`. What a COMMAND prints is shown afterwards."
    "\n\nKeys:\n  " CONTROLS_HELP "\n\n"
    "Examples:\n"
    "  vmtally top -a\n"
    "  vmtally top -e time,waits -p 1234\n"
    "  vmtally top -e gil,allocs,regions -p 1234\n"
    "  vmtally top -e py_start,exceptions -p 1234 --children\n"
    "  vmtally top -e 'spec.*.miss' -- python3 server.py";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct top_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->set;
        state->child_inputs[2] = &options->rate;
        return 0;
    case 'I':
        options->interval_ns =
            options_count("-I", argument, INTERVAL_LEAST_MS, INTERVAL_MOST_MS) * MILLISECOND;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int take_interval(struct top *top)
{
    struct result *result;
    int err = session_take(top->session, &result);

    if (err)
        return err;
    err = rates_add(top->rates, result);
    for (size_t i = 0; !err && i < result->problems.count; i++) {
        const char *warning = result->problems.items[i].text;

        if (top->warnings.count < WARNINGS_LIMIT && !strings_has(&top->warnings, warning))
            strings_append(&top->warnings, warning);
    }
    result_free(result);
    return err ? message_error(err, "cannot keep the rates: %s", result_strerror(err)) : 0;
}

/* Whether there were any. A resize comes as a key too. */
static bool take_keys(struct top *top)
{
    bool pressed = false;

    for (int key; (key = getch()) != ERR; pressed = true)
        controls_press(&top->controls, key);
    top->controls.quit |= terminal_is_gone(top->terminal);
    return pressed;
}

/* While paused we take nothing, and so the next interval is that much longer. */
static int watch(struct top *top)
{
    struct screen_content content = {top->rates, top->options->set.set, .warnings = &top->warnings};
    uint64_t due = clock_now() + top->options->interval_ns;
    bool changed = true;
    int err = 0;

    content.processes = session_running(top->session);
    while (!err && !top->controls.quit) {
        if (changed)
            screen_draw(&content, &top->controls);
        if (session_wait(top->session, terminal_keys_fd(top->terminal), clock_timeout(due)) ==
            WAIT_STOPPED)
            break;
        changed = take_keys(top);
        if (clock_now() < due)
            continue;
        due = clock_now() + top->options->interval_ns;
        if (top->controls.paused)
            continue;
        err = take_interval(top);
        content.processes = session_running(top->session);
        changed = true;
    }
    return err;
}

static int start(struct top *top, const struct session_options *counting)
{
    bool has_command = top->options->target.command != NULL;
    int err = terminal_open(&top->terminal);

    if (!err && has_command)
        err = capture_begin(&top->capture);
    if (!err)
        err = session_start(counting, &top->session);
    if (!err && !has_command)
        err = capture_begin(&top->capture);
    return err ? err : terminal_enter(top->terminal);
}

static int conclude(const struct top *top)
{
    for (size_t i = 0; i < top->warnings.count; i++)
        message_warning("%s", top->warnings.items[i]);
    children_hint(&top->options->target);
    if (!top->controls.quit)
        return top->options->target.all ? 0 : session_check(top->session);
    if (top->options->target.command)
        message_note("waiting for %s to end; Ctrl-C interrupts it",
                     top->options->target.command[0]);
    return 0;
}

static void restore_terminal(void *context)
{
    struct top *top = context;

    terminal_close(top->terminal);
    capture_show(&top->capture);
}

static int run(const struct top_options *options)
{
    const struct session_options counting = {.target = &options->target,
                                             .selection = options->set.view.selection,
                                             .by = rates_keys(options->set.view.selection),
                                             .rate = options->rate};
    bool samples = vmt_selection_samples(counting.selection, NULL);
    struct top top = {
        .options = options,
        .rates = rates_new(),
        .controls = {.keys = counting.by, .view = samples ? RATES_FUNCTIONS : RATES_EVENTS}};
    struct memory_cleanup cleanup = {restore_terminal, &top, NULL};
    int err, status;

    memory_add_cleanup(&cleanup);
    err = start(&top, &counting);
    if (!err)
        err = watch(&top);
    memory_remove_cleanup(&cleanup);
    restore_terminal(&top);
    if (!err)
        err = conclude(&top);
    status = session_stop(top.session, &options->target, err);
    capture_release(&top.capture);
    strings_clear(&top.warnings);
    rates_free(top.rates);
    return status;
}

int top_main(int argc, char **argv)
{
    static const struct argp_child children[] = {{&target_options_argp, 0, NULL, 0},
                                                 {&view_options_set_argp, 0, NULL, 0},
                                                 {&rate_option_argp, 0, NULL, 0},
                                                 {0}};
    static const struct argp argp = {option_list, parse, "-- COMMAND...\n-p PID[,PID]\n-a", help,
                                     .children = children};
    struct top_options options = {.interval_ns = SECOND};
    int status;

    options_parse(&argp, argc, argv, ARGP_IN_ORDER, &options);
    view_options_default(&options.set, session_default_set(&options.target));
    target_counters_check(&options.set, &options.target);
    rate_option_check(options.rate, options.set.view.selection);
    options.target.takes_any_python = vmt_selection_samples(options.set.view.selection, NULL);
    status = run(&options);
    view_options_release(&options.set);
    return status;
}
