/* vmtally list: what can be counted, from the catalogue or from one interpreter's file. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/sampled.h>

#include "agent/check.h"
#include "agent/files.h"
#include "cli/options.h"
#include "cli/view_options.h"
#include "commands/commands.h"
#include "present/print.h"
#include "present/tables/catalogue.h"
#include "target/binaries.h"

struct list_options {
    struct view_options set;
    pid_t pid;
    const char *program;
};

struct listing {
    const struct binary *binary;           /* NULL without a target */
    const struct vmt_selection *selection; /* NULL without -e */
    struct python python;                  /* of a stock target; all zeros for any other */
    struct vmt_wants served;
    FILE *out;
};

static const struct argp_option option_list[] = {
    {"pid", 'p', "PID", 0, "list for the interpreter that this process runs", 0},
    {0},
};

static const char help[] =
    "List the sets, counters and probes: vmtally's own, or those of one interpreter."
    "\vWith -e, only the names of the counters that SET selects are printed, one a line.\n\n"
    "Examples:\n"
    "  vmtally list\n"
    "  vmtally list venv/bin/python\n"
    "  vmtally list -e 'spec.LOAD_ATTR.*'";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct list_options *options = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &options->set;
        return 0;
    }
    if (key != 'p' && key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (options->pid || options->program)
        options_refuse("more than one target; give either -p PID or one BINARY");
    if (key == 'p')
        options->pid = options_pid("-p", argument);
    else
        options->program = options_file(argument);
    return 0;
}

static int find_binary(const struct list_options *options, struct binaries *binaries,
                       const struct binary **binary)
{
    uint64_t anchor;
    int err;

    if (options->pid) {
        err = binaries_of_process(binaries, options->pid, binary, &anchor);
        return err ? binaries_explain(options->pid, err) : 0;
    }
    err = options->program ? binaries_of_program(binaries, options->program, binary) : 0;
    return err ? message_error(err, "%s %s", options->program, binary_strerror(err)) : 0;
}

/* What a stock interpreter gives is what the agent does, whether or not it has been loaded. */
static int find_target(const struct list_options *options, struct binaries *binaries,
                       struct listing *listing)
{
    struct python *python = &listing->python;
    char agent[PATH_MAX];
    int err = options->pid       ? identify_process(options->pid, python)
              : options->program ? identify_program(options->program, python)
                                 : -ENOENT;

    if (err || python->patched || (!options->pid && !python_takes_agent(python))) {
        memset(python, 0, sizeof(*python));
        return find_binary(options, binaries, &listing->binary);
    }
    if (python->agent)
        return find_binary(options, binaries, &listing->binary);
    err = options->pid ? agent_check(options->pid, python) : 0;
    if (err)
        return agent_report_error(options->pid, python, err);
    if (files_library(agent) || binaries_of_program(binaries, agent, &listing->binary))
        return message_error(-ENOENT, "%s " NO_AGENT, python->path);
    return 0;
}

static int print_name(const struct vmt_counter *counter, void *context)
{
    const struct listing *listing = context;

    if (vmt_selection_has(listing->selection, counter->name) &&
        !vmt_wants_any(vmt_wants_without(counter->wants, listing->served)))
        fprintf(listing->out, "%s\n", counter->name);
    return 0;
}

#define AS_NAME(name, text) name,

static int print_names(struct listing *listing)
{
    static const char *const sampled[] = {VMT_SAMPLED_COUNTERS(AS_NAME)};

    for (size_t i = 0; i < ARRAY_LENGTH(sampled); i++) {
        if (vmt_selection_samples(listing->selection, sampled[i]))
            fprintf(listing->out, "%s\n", sampled[i]);
    }
    return vmt_counters_list(listing->binary ? listing->binary->layout : &vmt_builtin_layout, true,
                             print_name, listing);
}

static int print_listing(FILE *out, const void *context)
{
    struct listing listing = *(const struct listing *)context;
    const struct vmt_layout *layout = listing.binary ? listing.binary->layout : &vmt_builtin_layout;
    struct document document = {0};
    char name[PYTHON_NAME_SIZE];

    listing.out = out;
    listing.served = vmt_layout_wants(layout, VMT_WANT_IS_SERVED);
    /* The agent learns of new objects only from 3.13. */
    if (listing.python.version && python_minor(&listing.python) < 13)
        listing.served = vmt_wants_without(
            listing.served,
            vmt_wants_translate(&vmt_builtin_layout,
                                VMT_WANTS_OF(VMT_WANT(NEW_OBJECTS) | VMT_WANT(CLASSES)), layout));
    if (listing.selection)
        return print_names(&listing);
    if (listing.python.version) {
        document_fact(&document, "interpreter: %s", listing.python.path);
        document_fact(&document, "version: stock %s", python_name(&listing.python, name));
    }
    catalogue_describe(&document, listing.binary, listing.served);
    return print_document_as(&format_text, out, &document);
}

static int run(const struct list_options *options)
{
    struct listing listing = {.selection = options->set.view.selection};
    struct binaries *binaries = binaries_new(NULL);
    struct output *output = NULL;
    int err = find_target(options, binaries, &listing);

    if (!err)
        view_options_check(listing.selection, "", view_options_is_declared,
                           (void *)(listing.binary ? listing.binary->layout : &vmt_builtin_layout));
    if (!err)
        err = output_open(NULL, STDOUT_FILENO, OUTPUT_STREAM, &output);
    if (!err)
        err = print_to_output(output, print_listing, &listing);
    output_close(output);
    binaries_free(binaries);
    return err && err != -EPIPE ? STATUS_FAILED : STATUS_OK;
}

int list_main(int argc, char **argv)
{
    static const struct argp_child children[] = {{&view_options_set_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {option_list, parse, "[BINARY]", help, .children = children};
    struct list_options options = {0};
    int status;

    options_parse(&argp, argc, argv, 0, &options);
    status = run(&options);
    view_options_release(&options.set);
    return status;
}
