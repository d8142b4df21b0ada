/* The processes that a TARGET names, from start to stop: it launches COMMAND, keeps
 * the filter, finds interpreters now and later, and knows when the run is over. What
 * to attach is left to its user.
 *
 *   targets_open, load BPF, targets_start, targets_release, targets_wait...,
 *   write the results, close the links, targets_finish
 *
 * Functions report their own failures. */
#ifndef TARGET_TARGETS_H
#define TARGET_TARGETS_H

#include <limits.h>

#include "filter.h"
#include "target/binaries.h"
#include "target/hooks.h"

struct targets;

/* Checks the TARGET, forks COMMAND and holds it, and blocks the signals that end a run.
 * Call it before there are threads or BPF objects, and targets_finish() even if it fails. */
int targets_open(const struct targets_plan *plan, struct targets **targets);

/* For a BPF object that places no probes. Its filter_fork must be attached. */
int targets_fill_filter(struct targets *targets, struct filter *filter);

/* Adds to that filter the descendants that /proc shows, where no BPF keeps it current. */
void targets_adopt(struct targets *targets);

/* Has targets_wait() wake when a buffer's descriptor is readable, but at most every 50 ms. */
void targets_add_data(struct targets *targets, int fd);

/* Call it with filter_fork attached. Calls the hooks for all that is known now. */
int targets_start(struct targets *targets, struct filter *filter, const struct target_hooks *hooks);

/* Lets COMMAND run, or says "vmtally: <doing> ...", as in "counting". -d starts here. */
int targets_release(struct targets *targets, const char *doing);

enum wait_result {
    WAIT_AGAIN,   /* the time is up, a signal came, or there was other work: look, and wait again */
    WAIT_INPUT,   /* `input_fd` is readable */
    WAIT_STOPPED, /* the run is over: -d, a signal or the targets' end */
};

/* Waits until the time `wake` at the latest. `input_fd` may be -1. */
enum wait_result targets_wait(struct targets *targets, int input_fd, uint64_t wake);

const struct binaries *targets_binaries(const struct targets *targets);

pid_t targets_command(const struct targets *targets); /* 0 if there is none */

/* The follow probe that COMMAND's mark answers to, or -1 if there is no mark. */
int targets_follow(const struct targets *targets);

/* Whether the probes are for a marked COMMAND alone, and none of its processes is left. */
bool targets_none_obeys(struct targets *targets);

/* Gives the mark back to a process that has lost it, for its descendants' sake.
 * False if it has not lost it, or is no longer ours. */
bool targets_mark_again(const struct targets *targets, pid_t pid);

/* Before an interval ends: has the `gap` hook told of each Python that is running uncounted. */
void targets_settle(struct targets *targets);

/* Has the `found` hook called again for each target, soon. */
void targets_scan_again(struct targets *targets);

/* Switch it on around a write that can block for good. Signals still reach a COMMAND
 * meanwhile; without one, we exit if the write goes on for two seconds after a signal. */
void targets_guard(struct targets *targets, bool on);

/* As cgroup_name(). */
void targets_name_cgroup(const struct targets *targets, uint64_t id, pid_t pid,
                         char name[PATH_MAX]);

/* Reports that no probed interpreter ran, with the remedy. Returns -ESRCH. */
int targets_explain_none(const struct targets *targets);

/* Waits for a released COMMAND, frees everything (NULL is fine), and returns the exit
 * status for a run in which vmtally met `error`, or 0. */
int targets_finish(struct targets *targets, const struct target_options *options, int error);

#endif
