#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "commands/commands.h"

#define VERSION "0.3.0"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"explain", explain_main, "say what is slow and why, and what to change"},
    {"stat", stat_main, "count what a command or running processes do"},
    {"trace", trace_main, "print events as they happen"},
    {"top", top_main, "show rates by event, function and process, live"},
    {"dump", dump_main, "show what every thread and task is doing now"},
    {"report", report_main, "add up, filter and print saved results"},
    {"diff", diff_main, "show what changed between two results"},
    {"list", list_main, "show the sets, counters and probes"},
    {"doctor", doctor_main, "check that this machine, or a process, can be counted"},
    {"preload", preload_main, "make a stock CPython start with the agent, dormant"},
    {"wake", wake_main, "load or wake the agent, for another tracer's probes"},
    {0},
};

static int show_help(FILE *out, int status)
{
    fputs("Usage: vmtally COMMAND [OPTION...]\nCounts what CPython does, from outside.\n\n", out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-8s %s\n", command->name, command->summary);
    fputs("\n`vmtally COMMAND --help` gives a command's options and examples.\n", out);
    return status;
}

int main(int argc, char **argv)
{
    /* The character set only: numbers are read and written the same everywhere. */
    setlocale(LC_CTYPE, "");
    if (argc < 2)
        return show_help(stderr, STATUS_USAGE);
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0)
        return show_help(stdout, STATUS_OK);
    if (strcmp(argv[1], "--version") == 0)
        return puts("vmtally " VERSION) < 0 ? STATUS_FAILED : STATUS_OK;
    options_refuse("unknown command '%s'; `vmtally --help` lists them", argv[1]);
}
