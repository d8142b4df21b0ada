/* vmtally dump: what every thread and task is doing now. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "attach/loader.h"
#include "base/output.h"
#include "base/proc.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "dump/dump.h"
#include "target/options.h"

#define GENERATIONS_LIMIT 256

struct dump_options {
    pid_t pids[TARGET_PIDS_LIMIT];
    size_t pid_count;
    bool children;
    enum c_depth c_depth;
    bool verbose;
    const char *format;
    const char *path;
};

struct dumping {
    const struct dump_options *options;
    struct stream *stream; /* NULL without BPF */
    struct dump dump;
    int error; /* the first that has been reported */
};

enum { OPTION_CHILDREN = 0x300, OPTION_NATIVE };

static const struct argp_option option_list[] = {
    {"children", OPTION_CHILDREN, NULL, 0, "Their descendants that run CPython, too", 0},
    {"native", OPTION_NATIVE, NULL, 0, "Show C frames among the Python frames", 0},
    {"format", 'f', "FORMAT", 0, "text or json", 0},
    {"output", 'o', "FILE", 0, "Write to FILE; without -f, .json means json", 0},
    {"verbose", 'v', NULL, 0, "Show libbpf's log", 0},
    {0},
};

static const char help[] =
    "Show every thread and asyncio task now: its stack, what it waits for and who holds that, and "
    "deadlocks."
    "\vIt stops nothing and loads nothing into the process, so it works on one that hangs.\n\n"
    "Examples:\n"
    "  vmtally dump 1234\n"
    "  vmtally dump 1234 --children -o threads.json";

static bool is_named(const struct dump_options *options, pid_t pid)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        if (options->pids[i] == pid)
            return true;
    }
    return false;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct dump_options *options = state->input;
    pid_t pid;

    switch (key) {
    case OPTION_CHILDREN:
        options->children = true;
        return 0;
    case OPTION_NATIVE:
        options->c_depth = ALL_C_FRAMES;
        return 0;
    case 'f':
        options->format = options_text_or_json(argument, "a dump");
        return 0;
    case 'o':
        options->path = options_output(argument);
        return 0;
    case 'v':
        options->verbose = true;
        return 0;
    case ARGP_KEY_ARG:
        if (options->pid_count == TARGET_PIDS_LIMIT)
            options_refuse("dump takes at most %d processes; use --children", TARGET_PIDS_LIMIT);
        pid = options_pid("dump", argument);
        if (!is_named(options, pid))
            options->pids[options->pid_count++] = pid;
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse("dump takes one or more PIDs");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int explain_failure(pid_t pid, int error)
{
    if (error == -EPERM)
        return message_error(error, "no permission to read process %d: %s", pid,
                             proc_read_remedy(pid));
    if (error == -ENOTSUP)
        return message_error(
            error, "process %d runs a CPython that cannot be read; dump needs 3.%d to 3.%d", pid,
            VMT_OLDEST_MINOR, VMT_NEWEST_MINOR);
    if (error == -ENOEXEC)
        return message_error(
            error, "process %d does not run CPython; for its descendants, add --children", pid);
    if (error == -ESRCH)
        return message_error(error, "there is no process %d", pid);
    return message_error(error, "cannot list the threads of process %d: %s", pid, strerror(-error));
}

/* With --children, only those that run CPython are meant. */
static void add_process(struct dumping *dumping, pid_t pid)
{
    int err = dump_add(&dumping->dump, dumping->stream, pid);

    if (!err || (err == -ENOEXEC && dumping->options->children) ||
        (err == -ESRCH && !is_named(dumping->options, pid)))
        return;
    explain_failure(pid, err);
    dumping->error = dumping->error ?: err;
}

static int add_if_descendant(pid_t pid, void *context)
{
    struct dumping *dumping = context;
    pid_t ancestor = pid;

    for (int i = 0; ancestor && !is_named(dumping->options, ancestor) && i < GENERATIONS_LIMIT; i++)
        ancestor = proc_parent(ancestor);
    if (ancestor != pid && is_named(dumping->options, ancestor))
        add_process(dumping, pid);
    return 0;
}

static int write_dump(const struct dumping *dumping, struct output *output)
{
    const struct dump_options *options = dumping->options;
    bool is_json = options_want_json(options->format, options->path);
    struct buffer text = {0};
    int err;

    if (!dumping->dump.count)
        return dumping->error
                   ?: message_error(-ENOEXEC,
                                    "none of those processes and their descendants runs CPython");
    buffer_open(&text);
    (is_json ? dump_print_json : dump_print_text)(text.stream, &dumping->dump);
    buffer_flush(&text);
    err = output_write(output, text.bytes, text.size);
    buffer_close(&text);
    /* A reader such as head has seen all that it wanted. */
    return err && err != -EPIPE ? err : dumping->error;
}

static int open_stream(struct dumping *dumping)
{
    const struct stream_plan plan = {.triggers = 1 << TRIGGER_LISTING,
                                     .c_depth = dumping->options->c_depth};

    if (loader_can_load())
        return stream_open(&plan, NULL, NULL, &dumping->stream);
    if (plan.c_depth)
        return message_error(-EPERM, "--native needs BPF, which is not in use; run vmtally with "
                                     "sudo, or see `vmtally doctor`");
    return 0;
}

int dump_main(int argc, char **argv)
{
    static const struct argp argp = {option_list, parse, "PID...", .doc = help};
    struct dump_options options = {0};
    struct dumping dumping = {.options = &options};
    struct output *output = NULL;
    int err;

    options_parse(&argp, argc, argv, 0, &options);
    loader_set_log(options.verbose);
    dumping.dump.natives = natives_new(options.c_depth);
    err = output_open(options.path, STDOUT_FILENO, OUTPUT_WHOLE, &output) ?: open_stream(&dumping);
    for (size_t i = 0; !err && i < options.pid_count; i++)
        add_process(&dumping, options.pids[i]);
    if (!err && options.children)
        proc_visit(add_if_descendant, &dumping);
    err = err ?: write_dump(&dumping, output);
    dump_release(&dumping.dump);
    stream_close(dumping.stream);
    output_close(output);
    return err ? STATUS_FAILED : STATUS_OK;
}
