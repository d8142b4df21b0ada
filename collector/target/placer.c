#include "target/placer.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void placer_report_gap(struct placer *placer, enum extent extent, enum problem_code code,
                       const char *format, ...)
{
    char why[PATH_MAX + 256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why, sizeof(why), format, arguments);
    va_end(arguments);
    placer->hooks.gap(placer->hooks.context, extent, code, why);
}

static bool *attached(struct placer *placer, unsigned binary, pid_t pid)
{
    const struct target_options *options = placer->options;
    size_t index = 0;

    while (placer->per_process && index + 1 < options->pid_count && options->pids[index] != pid)
        index++;
    return &placer->placements[binary].attached[index];
}

static void report_late(struct placer *placer, const struct binary *binary, pid_t pid)
{
    if (target_is_pids_alone(placer->options))
        placer_report_gap(placer, PASSING, PROBLEM_MISSED_START,
                          "process %d went on to run %s, whose start was missed", pid,
                          binary->path);
    else
        placer_report_gap(
            placer, PASSING, PROBLEM_MISSED_START,
            "%s was not known when it was loaded, so its start was missed; name it with "
            "--python",
            binary->path);
}

int placer_attach(struct placer *placer, const struct binary *binary, pid_t pid)
{
    const struct target_options *options = placer->options;
    bool *done = attached(placer, binary->number, pid);
    int err;

    if (*done)
        return 0;
    *done = true;
    if (options->verbose)
        message_note("attaching to %s", binary->path);
    agents_note_binary(placer->agents, binary);
    err = placer->hooks.attach(placer->hooks.context, binary, placer->per_process ? pid : 0);
    /* Anyone can run a file that the kernel refuses, so only the user's own can fail the run. */
    if (err && err != -ESRCH && !placer->started && placer->placements[binary->number].named)
        return err;
    /* A bystander's file, which matters only if the command comes to run it. */
    if (err && options->command && !placer->started)
        *done = false;
    else if (err && err != -ESRCH)
        placer_report_gap(placer, LASTING, PROBLEM_LEFT_OUT,
                          "%s is left out: its probes could not be placed", binary->path);
    else if (placer->started && pid)
        report_late(placer, binary, pid);
    return 1;
}

static void detach(struct placer *placer, const struct binary *binary)
{
    struct placement *placement = &placer->placements[binary->number];

    placer->hooks.detach(placer->hooks.context, binary);
    memset(placement->attached, 0, sizeof(placement->attached));
}

void placer_let_go(struct placer *placer, const struct binary *binary)
{
    if (placer->options->verbose)
        message_note("letting go of %s", binary->path);
    detach(placer, binary);
    placer->placements[binary->number].named = false;
    binaries_close(placer->binaries, binary);
}

/* A binary that is not the user's own, or NULL. */
static const struct binary *get_unnamed(const struct placer *placer, unsigned number)
{
    return placer->placements[number].named ? NULL : binaries_get(placer->binaries, number);
}

static bool free_if_released(struct placer *placer, const struct binary *binary)
{
    if (binary->fd >= 0 || !placer->hooks.release(placer->hooks.context, binary))
        return false;
    binaries_remove(placer->binaries, binary);
    return true;
}

/* If a file comes back, its start is missed, so one that is in nobody's way stays. */
bool placer_sweep(struct placer *placer)
{
    const struct binary *binary;

    while (++placer->swept <= BINARIES_LIMIT) {
        binary = get_unnamed(placer, placer->swept);
        if (!binary || free_if_released(placer, binary) || binary->fd < 0)
            continue;
        if (!binaries_is_permanent(binary) && !binaries_in_use(placer->binaries, binary)) {
            placer_let_go(placer, binary);
            return false;
        }
    }
    placer->swept = 0;
    return true;
}

/* The oldest goes first. The first round may only note files as idle. */
bool placer_make_room(struct placer *placer)
{
    if (!placer->started || target_is_pids_alone(placer->options))
        return false;
    for (int i = 0; i < 2 * BINARIES_LIMIT; i++) {
        const struct binary *binary = get_unnamed(placer, ++placer->evicted);

        placer->evicted %= BINARIES_LIMIT;
        if (binary && binary->fd >= 0 && !binaries_in_use(placer->binaries, binary))
            placer_let_go(placer, binary);
        if (binary && free_if_released(placer, binary))
            return true;
    }
    return false;
}

/* Any other thread may end at any time, so from now on the links are for whole files. */
void placer_thread_exited(struct placer *placer, pid_t pid)
{
    if (!placer->per_process)
        return;
    placer->per_process = false;
    message_note("the first thread of process %d has exited, so other processes on the same "
                 "interpreter are slowed too",
                 pid);
    if (placer->started)
        placer_report_gap(
            placer, PASSING, PROBLEM_MISSED_START,
            "process %d lost its first thread, and a moment was missed while the probes "
            "were placed again",
            pid);
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++) {
        const struct binary *binary = binaries_get(placer->binaries, number);

        if (binary && memchr(placer->placements[number].attached, true, TARGET_PIDS_LIMIT)) {
            detach(placer, binary);
            placer_attach(placer, binary, 0);
        }
    }
}

void placer_thread_replaced(struct placer *placer, pid_t pid)
{
    if (!placer->per_process)
        return;
    for (unsigned number = 1; number <= BINARIES_LIMIT; number++)
        *attached(placer, number, pid) = false;
    if (placer->started)
        placer_report_gap(placer, PASSING, PROBLEM_MISSED_END,
                          "process %d called exec from a thread, so what came next was missed",
                          pid);
}
