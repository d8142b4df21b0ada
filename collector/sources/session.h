/* One run: it opens the targets and the sources that the options ask for, and gives their results.
 * Functions that return int report their own failure and give a negative errno. */
#ifndef SOURCES_SESSION_H
#define SOURCES_SESSION_H

#include "sources/source.h"

struct session;

/* The SET to count when the user names none. */
const char *session_default_set(const struct target_options *target);

/* On success the targets are being counted, and the user has been told so. Call
 * session_stop() even after a failure.
 *
 * If BPF is refused us, or with --no-bpf, only a COMMAND is counted, and the sampled sets come from
 * polling. A session per event, for C frames or for all processes is then refused. */
int session_start(const struct session_options *options, struct session **session);

/* Waits, does the session's work and returns, at the latest when the time is up (-1 for
 * never), a signal handler runs, `input_fd` (or -1) is readable or the run is over. */
enum wait_result session_wait(struct session *session, int input_fd, int timeout_ms);

/* Takes what has been counted since the previous call, or since the start, as a new
 * result; its `nanoseconds` say over how long. The session then forgets it, so for
 * running totals add results up with result_add_counts(). */
int session_take(struct session *session, struct result **result);

/* As targets_guard(). */
void session_guard(struct session *session, bool on);

/* How many processes have been counted so far, and how many of them are still running. */
uint64_t session_processes(const struct session *session);
uint64_t session_running(const struct session *session);

/* Fails, with the remedy, if no probed interpreter has run. Ask before the last take. */
int session_check(const struct session *session);

/* Detaches, waits for a COMMAND, frees the session (NULL is fine) and returns the exit
 * status for a run in which vmtally met `error`, or 0. Write results first. */
int session_stop(struct session *session, const struct target_options *target, int error);

#endif
