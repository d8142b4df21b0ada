/* vmtally stat: counts, and writes one result or one for each interval. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/options.h"
#include "cli/target_checks.h"
#include "cli/target_options.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "commands/stat_progress.h"
#include "model/kind.h"
#include "present/writer.h"
#include "sources/session.h"

#define LABELS_LIMIT 64
#define INTERVAL_LEAST_MS 10
#define INTERVAL_MOST_MS (24ULL * 60 * 60 * 1000)
#define BUFFER_MOST_MB 16384

struct stat_options {
    struct target_options target;
    struct view_options view;
    struct session_options session;
    const char *labels[LABELS_LIMIT];
    size_t label_count;
    uint64_t interval_ns;
    bool quiet;
};

enum { OPTION_REGIONS = 0x300, OPTION_PER_EVENT, OPTION_LABEL, OPTION_BUFFER };

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "How to count:", 3},
    {"interval", 'I', "MS", 0, "Write a result every MS milliseconds", 0},
    {"regions", OPTION_REGIONS, NULL, 0, "Count only inside vmtally.region() and sys._stats_on()",
     0},
    {"per-event", OPTION_PER_EVENT, NULL, 0, "Trap at each event instead of batching; slow", 0},
    {"label", OPTION_LABEL, "NAME=VALUE", 0, "Put a label in the result; repeatable", 0},
    {"buffer", OPTION_BUFFER, "MB", 0, "Kernel memory for snapshots, if a warning asks for more",
     0},
    {"quiet", 'q', NULL, 0, "Show no progress on a terminal", 0},
    {0},
};

static const char help[] =
    "Count what CPython does, in a command or in running processes."
    "\vWithout -e, a COMMAND is counted for events,rare, and running processes for "
    "rare,exceptions,gc, which costs next to nothing. `vmtally list` names every set.\n\n"
    "Examples:\n"
    "  vmtally stat -- vmtally-python3 bench.py\n"
    "  vmtally stat -e vm -p 1234 -d 10\n"
    "  vmtally stat -e time --by line -p 1234 -d 10\n"
    "  vmtally stat -p 1234 -d 10 -o threads.trace.json\n"
    "  vmtally stat -e rare --by script,line,detail -o rare.html -- ./suite.sh\n"
    "  vmtally stat -a --by cgroup -I 15000 -o python.prom";

static void add_label(struct stat_options *options, const char *label)
{
    if (label[0] == '=' || !strchr(label, '='))
        options_refuse("--label takes NAME=VALUE, not '%s'", label);
    if (options->label_count == LABELS_LIMIT)
        options_refuse("--label can be given at most %d times", LABELS_LIMIT);
    options->labels[options->label_count++] = label;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct stat_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->view;
        state->child_inputs[2] = &options->session.rate;
        return 0;
    case 'I':
        options->interval_ns =
            options_count("-I", argument, INTERVAL_LEAST_MS, INTERVAL_MOST_MS) * MILLISECOND;
        return 0;
    case OPTION_REGIONS:
        options->session.regions = true;
        return 0;
    case OPTION_PER_EVENT:
        options->session.per_event = true;
        return 0;
    case OPTION_LABEL:
        add_label(options, argument);
        return 0;
    case OPTION_BUFFER:
        options->session.buffer_mb =
            (unsigned)options_count("--buffer", argument, 1, BUFFER_MOST_MB);
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void refuse_conflicts(const struct stat_options *options)
{
    const struct session_options *session = &options->session;
    char names[FORMAT_NAMES_SIZE];

    rate_option_check(session->rate, session->selection);
    if (session->c_depth && !vmt_selection_samples(session->selection, "time.*,wait.*"))
        options_refuse("--native is for the sets time and waits; add -e time, or drop --native");
    if (session->regions && vmt_selection_samples(session->selection, "task.*"))
        options_refuse("a suspended task has no region; drop --regions and the key region, or "
                       "leave task.wait_ns out");
    if (session->regions && options->interval_ns)
        options_refuse("regions cannot be counted with -I, as a program may clear what an "
                       "interval has already shown; drop one of them");
    if (session->regions && session->per_event)
        options_refuse("regions cannot be counted with --per-event, whose probes do not name one; "
                       "drop --per-event");
    if (session->per_event && session->by & (BY_THREAD | BY_FINE))
        options_refuse("--per-event has rows by process, cgroup and script only; drop it to count "
                       "by other keys or with --file");
    if (options->view.format == &format_timeline &&
        !vmt_selection_samples(session->selection, KIND_CPU_TIME "," KIND_WAIT_TIME))
        options_refuse("a timeline is made of CPU time and waits; add -e time,waits");
    if (options->interval_ns && !format_serves(options->view.format, FORMAT_FOR_INTERVALS))
        options_refuse("the format %s cannot hold intervals; drop -I, or use %s",
                       options->view.format->name, format_names(names, FORMAT_FOR_INTERVALS));
}

static void parse_options(int argc, char **argv, struct stat_options *options)
{
    static const struct argp_child children[] = {
        {&target_options_argp, 0, NULL, 0},
        {&view_options_argp, 0, NULL, 0},
        {&rate_option_argp, 0, NULL, 3},
        {0},
    };
    static const struct argp argp = {
        .options = option_list,
        .parser = parse,
        .args_doc = "-- COMMAND...\n-p PID[,PID]\n-a",
        .doc = help,
        .children = children,
    };
    struct session_options *session = &options->session;

    options_parse(&argp, argc, argv, ARGP_IN_ORDER, options);
    if (options->view.format == &format_timeline)
        view_options_default(&options->view, "time,waits");
    view_options_default(&options->view, session_default_set(&options->target));
    target_counters_check(&options->view, &options->target);
    if ((options->view.format->wants_stacks || options->view.view.native) &&
        !(options->view.view.by & BY_CODE))
        options->view.view.by |= BY_STACK;
    options->target.takes_any_python = vmt_selection_samples(options->view.view.selection, NULL);
    session->target = &options->target;
    session->selection = options->view.view.selection;
    session->by = view_keys(&options->view.view);
    session->c_depth = options->view.view.native ? ALL_C_FRAMES : NO_C_FRAMES;
    session->regions |= (session->by & BY_REGION) != 0;
    session->keeps_timeline = options->view.format->wants_timeline && !options->interval_ns;
    refuse_conflicts(options);
}

static int write_result(const struct stat_options *options, struct session *session,
                        struct writer *writer, bool last)
{
    struct result *result;
    int err = session_take(session, &result);

    for (size_t i = 0; !err && i < options->label_count; i++)
        result_add_label(result, options->labels[i]);
    session_guard(session, true);
    if (!err)
        err = writer_write(writer, result, last);
    session_guard(session, false);
    result_free(result);
    return err;
}

static int count(const struct stat_options *options, struct session *session, struct writer *writer)
{
    uint64_t due = options->interval_ns ? clock_now() + options->interval_ns : NEVER;
    struct progress progress =
        progress_start(!options->quiet && !options->interval_ns, options->target.command != NULL);
    bool hinted = children_hint(&options->target);
    int err = 0;

    /* Running totals are there from the start, so that their first rise can be seen. */
    if (options->interval_ns && options->view.format->intervals == INTERVALS_TOTALLED)
        err = write_result(options, session, writer, false);
    while (!err && session_wait(session, -1, clock_timeout(clock_earlier(due, progress.due))) !=
                       WAIT_STOPPED) {
        progress_update(&progress, session);
        if (clock_now() < due)
            continue;
        err = write_result(options, session, writer, false);
        while (due <= clock_now())
            due += options->interval_ns;
    }
    progress_end(&progress);
    if (!hinted)
        children_hint(&options->target);
    /* A monitor of the whole machine has done its job even if no Python ever ran. */
    if (!err && !(options->target.all && options->interval_ns))
        err = session_check(session);
    return err ? err : write_result(options, session, writer, true);
}

static int run(const struct stat_options *options)
{
    const struct writer_options output = {
        .view = &options->view.view,
        .format = options->view.format,
        .path = options->view.path,
        .standard = options->target.command ? STDERR_FILENO : STDOUT_FILENO,
        .intervals = options->interval_ns != 0,
    };
    struct session *session = NULL;
    struct writer *writer = NULL;
    int err = writer_open(&output, &writer);

    if (!err)
        err = session_start(&options->session, &session);
    if (!err)
        err = count(options, session, writer);
    writer_close(writer);
    /* A reader such as head has seen all that it wanted. */
    return session_stop(session, &options->target, err == -EPIPE ? 0 : err);
}

int stat_main(int argc, char **argv)
{
    struct stat_options options = {0};
    int status;

    parse_options(argc, argv, &options);
    status = run(&options);
    view_options_release(&options.view);
    return status;
}
