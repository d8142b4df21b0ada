#include "commands/stat_progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_LINE (5 * SECOND)
#define LONGEST_SILENCE (60 * SECOND)
#define ERASE_LINE "\r\033[K"

struct progress progress_start(bool wanted, bool shared)
{
    struct progress progress = {.started = clock_now(), .due = NEVER, .shared = shared};

    if (wanted && isatty(STDERR_FILENO))
        progress.due = progress.started + (shared ? FIRST_LINE : SECOND);
    return progress;
}

void progress_update(struct progress *progress, const struct session *session)
{
    uint64_t now = clock_now(), seconds = (now - progress->started) / SECOND;

    if (now < progress->due)
        return;
    progress->due = progress->started + (seconds + 1) * SECOND;
    if (progress->shared)
        progress->due = now + clock_earlier(now - progress->started, LONGEST_SILENCE);
    /* A background job stays quiet, and so does one whose command has taken the terminal. */
    if (tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    fprintf(
        stderr,
        "%svmtally: %" PRIu64 ":%02" PRIu64 ", processes: %" PRIu64 " running, %" PRIu64 " ended%s",
        progress->shared ? "" : ERASE_LINE, seconds / 60, seconds % 60, session_running(session),
        session_processes(session) - session_running(session), progress->shared ? "\n" : "");
    progress->drawn = !progress->shared;
}

void progress_end(const struct progress *progress)
{
    if (progress->drawn)
        fputs(ERASE_LINE, stderr);
}
