#include "cli/target_options.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/options.h"
#include "sources/source.h"

#define DURATION_LIMIT 1e9 /* seconds */

enum { OPTION_CHILDREN = 0x200, OPTION_CGROUP, OPTION_PYTHON, OPTION_NO_BPF, OPTION_RATE };

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "What to watch and how, besides -- COMMAND:", 1},
    {"pid", 'p', "PID[,PID]", 0, "These running processes", 0},
    {"children", OPTION_CHILDREN, NULL, 0, "With -p: present and future descendants too", 0},
    {"all", 'a', NULL, 0, "Every probed interpreter, now or later", 0},
    {"cgroup", OPTION_CGROUP, "PATH", 0, "As -a, within one service or container", 0},
    {"python", OPTION_PYTHON, "PATH", 0, "An interpreter that may start later; repeatable", 0},
    {"duration", 'd', "SECONDS", 0, "Stop after this long", 0},
    {"no-bpf", OPTION_NO_BPF, NULL, 0, "Work as without privileges; not for trace or -a", 0},
    {"verbose", 'v', NULL, 0, "Show each file that is attached, and libbpf's log", 0},
    {0},
};

static void add_pid(struct target_options *options, pid_t pid)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        if (options->pids[i] == pid)
            return;
    }
    if (options->pid_count == TARGET_PIDS_LIMIT)
        options_refuse("-p takes at most %d processes; use --children or -a", TARGET_PIDS_LIMIT);
    options->pids[options->pid_count++] = pid;
}

/* Blanks separate too, as pidof and pgrep print them. */
static void add_pids(struct target_options *options, const char *list)
{
    static const char separators[] = ", \t\r\n";
    const char *at = list + strspn(list, separators);

    if (!*at)
        options_refuse("-p takes one or more process IDs");
    while (*at) {
        size_t length = strcspn(at, separators);
        char word[64];

        snprintf(word, sizeof(word), "%.*s", (int)length, at);
        add_pid(options, options_pid("-p", word));
        at += length + strspn(at + length, separators);
    }
}

static uint64_t parse_duration(const char *text)
{
    double seconds = options_number("-d", text);

    if (seconds < 0.001 || seconds > DURATION_LIMIT)
        options_refuse("-d takes from 0.001 to %.0f seconds, not '%s'", DURATION_LIMIT, text);
    return (uint64_t)(seconds * (double)SECOND);
}

static void check(const struct target_options *options)
{
    int kinds = (options->command != NULL) + (options->pid_count > 0) + options->all;

    if (!kinds && !options->is_optional)
        options_refuse("no target; give -- COMMAND, -p PID or -a");
    if (kinds > 1)
        options_refuse("more than one target; give one of -- COMMAND, -p PID and -a or --cgroup");
    if (options->children && !options->pid_count)
        options_refuse("--children needs -p; a COMMAND's descendants are always counted");
    if (options->no_bpf && options->all)
        options_refuse(
            "--no-bpf needs -- COMMAND or -p; all processes can be watched only with BPF");
    if (options->python_count && target_is_pids_alone(options))
        options_refuse("--python has no use with -p alone, which finds each process's own file");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct target_options *options = state->input;

    switch (key) {
    case 'p':
        add_pids(options, argument);
        return 0;
    case OPTION_CHILDREN:
        options->children = true;
        return 0;
    case OPTION_CGROUP:
        options->cgroup = argument;
        options->all = true;
        return 0;
    case 'a':
        options->all = true;
        return 0;
    case OPTION_PYTHON:
        if (options->python_count == TARGET_PYTHONS_LIMIT)
            options_refuse("--python can be given at most %d times", TARGET_PYTHONS_LIMIT);
        options->pythons[options->python_count++] = options_file(argument);
        return 0;
    case 'd':
        options->duration_ns = parse_duration(argument);
        return 0;
    case OPTION_NO_BPF:
        options->no_bpf = true;
        return 0;
    case 'v':
        options->verbose = true;
        return 0;
    case ARGP_KEY_ARG:
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        memory_set_exit_status(target_failure_status(options));
        return 0;
    case ARGP_KEY_END:
        check(options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp target_options_argp = {.options = option_list, .parser = parse};

static const struct argp_option rate_option_list[] = {
    {"rate", OPTION_RATE, "HZ", 0, "Samples a second of CPU time for -e time; 199 unless given", 0},
    {0},
};

static error_t parse_rate(int key, char *argument, struct argp_state *state)
{
    unsigned *rate = state->input;

    if (key != OPTION_RATE)
        return ARGP_ERR_UNKNOWN;
    *rate = (unsigned)options_count("--rate", argument, 1, HIGHEST_RATE);
    return 0;
}

const struct argp rate_option_argp = {.options = rate_option_list, .parser = parse_rate};

void rate_option_check(unsigned rate, const struct vmt_selection *selection)
{
    if (rate && !vmt_selection_samples(selection, NULL))
        options_refuse("--rate is for the set time; add -e time, or drop --rate");
}
