#include "target/targets.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

#include "attach/loader.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/status.h"
#include "target/cgroup.h"
#include "target/command.h"
#include "target/discovery.h"
#include "target/mark.h"
#include "target/scope.h"

#define REST (50 * MILLISECOND)
#define YIELD_US 100
#define DATA_FDS_LIMIT 4
#define GUARD_TICK_US 100000
#define GUARD_TICKS 20

struct targets {
    struct targets_plan plan;
    struct command command;
    struct scope *scope;
    struct discovery *discovery;
    int follow;
    int signals;
    int data[DATA_FDS_LIMIT];
    unsigned data_count;
    bool stopped;
    uint64_t deadline;   /* -d */
    uint64_t look_again; /* at the scope */
    uint64_t resting;    /* until then, records wait and so come in batches */
};

/* A signal that we were told to ignore, as by nohup, stays ignored. A shell's habit of
 * ignoring SIGINT in background jobs is another matter: kill -INT must still stop us. */
static int catch_signals(struct targets *targets)
{
    struct sigaction hangup;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    if (targets->command.pid)
        sigaddset(&set, SIGQUIT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    targets->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (targets->signals < 0)
        return message_error(-errno, "cannot wait for signals: %s", strerror(errno));
    return 0;
}

/* Each named process takes several. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int hold_command(struct targets *targets)
{
    int err = command_hold(&targets->command, targets->plan.options->command,
                           !targets->plan.is_probeless || targets->plan.hands_over);
    int follow;

    if (err || !targets->plan.marks)
        return err;
    follow = mark_choose_follow();
    if (!mark_add(targets->command.pid, follow, targets->plan.mark_wants)) {
        targets->follow = follow;
        return 0;
    }
    targets->plan.costly = true;
    message_warning("other processes on the same interpreter will be slowed too: the hard limit on "
                    "file locks (ulimit -Hx) leaves no room to mark the command");
    return 0;
}

int targets_open(const struct targets_plan *plan, struct targets **opened)
{
    struct targets *targets = memory_alloc(1, sizeof(*targets));
    int err;

    *opened = targets;
    *targets = (struct targets){
        .plan = *plan, .follow = -1, .signals = -1, .deadline = NEVER, .look_again = NEVER};
    err = plan->options->command ? hold_command(targets) : 0;
    allow_many_descriptors();
    loader_set_log(plan->options->verbose);
    if (!err)
        err = catch_signals(targets);
    if (!err)
        err = scope_open(plan->options, targets->command.pid, &targets->scope);
    return err ? err : discovery_open(&targets->plan, targets->scope, &targets->discovery);
}

int targets_fill_filter(struct targets *targets, struct filter *filter)
{
    return scope_start(targets->scope, filter);
}

void targets_adopt(struct targets *targets)
{
    scope_adopt(targets->scope);
}

void targets_add_data(struct targets *targets, int fd)
{
    targets->data[targets->data_count++] = fd;
}

int targets_start(struct targets *targets, struct filter *filter, const struct target_hooks *hooks)
{
    int err = scope_start(targets->scope, filter);

    return err ? err : discovery_start(targets->discovery, hooks);
}

static void announce(const struct targets_plan *plan, const char *doing)
{
    const struct target_options *options = plan->options;
    char whom[64] = "every probed interpreter", until[64] = "Ctrl-C stops";

    if (options->all && plan->is_probeless)
        snprintf(whom, sizeof(whom), "every CPython process");
    else if (options->pid_count == 1)
        snprintf(whom, sizeof(whom), "process %d", options->pids[0]);
    else if (options->pid_count)
        snprintf(whom, sizeof(whom), "%zu processes", options->pid_count);
    if (options->duration_ns)
        snprintf(until, sizeof(until), "stopping after %g s",
                 (double)options->duration_ns / (double)SECOND);
    message_note("%s %s%s%s%s; %s", doing, whom, options->children ? " with descendants" : "",
                 options->cgroup ? " in " : "", options->cgroup ? options->cgroup : "", until);
}

int targets_release(struct targets *targets, const char *doing)
{
    const struct target_options *options = targets->plan.options;

    if (options->duration_ns)
        targets->deadline = clock_now() + options->duration_ns;
    if (options->command)
        return command_release(&targets->command);
    announce(&targets->plan, doing);
    return 0;
}

/* With a COMMAND it is for the command to decide what a signal means. It has had those
 * from the terminal already, but for a hang-up, which goes to the session's leader alone. */
static void pass_on(const struct signalfd_siginfo *signal, pid_t command)
{
    bool is_hangup = signal->ssi_signo == SIGHUP && signal->ssi_code == SI_KERNEL;

    if (is_hangup && getsid(0) == getpid()) {
        kill(command, SIGHUP);
        kill(command, SIGCONT);
    } else if (signal->ssi_code != SI_KERNEL && (pid_t)signal->ssi_pid != command) {
        kill(command, (int)signal->ssi_signo);
    }
}

/* Returns whether there was one. Safe in a signal handler. */
static bool take_signals(struct targets *targets)
{
    struct signalfd_siginfo signal;
    bool any = false;

    while (read(targets->signals, &signal, sizeof(signal)) == sizeof(signal)) {
        any = true;
        if (targets->command.pid)
            pass_on(&signal, targets->command.pid);
        else
            targets->stopped = true;
    }
    return any;
}

static struct {
    struct targets *targets;
    unsigned ticks_since_signal;
} guard;

static void on_guard_tick(int number)
{
    int saved = errno;

    (void)number;
    if (take_signals(guard.targets) || guard.ticks_since_signal)
        guard.ticks_since_signal++;
    if (!guard.targets->command.pid && guard.ticks_since_signal > GUARD_TICKS)
        _exit(STATUS_FAILED);
    errno = saved;
}

void targets_guard(struct targets *targets, bool on)
{
    const struct sigaction action = {.sa_handler = on_guard_tick, .sa_flags = SA_RESTART};
    const struct timeval tick = {.tv_usec = on ? GUARD_TICK_US : 0};

    if (on) {
        guard.targets = targets;
        guard.ticks_since_signal = 0;
        sigaction(SIGALRM, &action, NULL);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
}

enum wait_result targets_wait(struct targets *targets, int input_fd, uint64_t wake)
{
    enum { SIGNALS, ENDS, INPUT, REWRITES, MONITOR, DATA };
    struct pollfd fds[DATA + DATA_FDS_LIMIT] = {
        [SIGNALS] = {targets->signals, POLLIN, 0},
        [ENDS] = {scope_fd(targets->scope), POLLIN, 0},
        [INPUT] = {input_fd, POLLIN, 0},
        [REWRITES] = {discovery_rewrites_fd(targets->discovery), POLLIN, 0},
        [MONITOR] = {discovery_monitor_fd(targets->discovery), POLLIN, 0},
    };
    bool resting = clock_now() < targets->resting;
    nfds_t count = resting ? MONITOR : DATA + targets->data_count;
    struct timespec timeout;

    for (unsigned i = 0; i < targets->data_count; i++)
        fds[DATA + i] = (struct pollfd){targets->data[i], POLLIN, 0};
    wake = clock_earlier(wake, clock_earlier(targets->deadline, targets->look_again));
    wake = clock_earlier(wake, resting ? targets->resting : discovery_due(targets->discovery));
    timeout = clock_until(wake);
    if (!targets->stopped)
        ppoll(fds, count, wake == NEVER ? NULL : &timeout, NULL);
    for (nfds_t i = MONITOR; i < count; i++) {
        if (fds[i].revents)
            targets->resting = clock_now() + REST;
    }
    /* We may have preempted the program that woke us. Until it is done, the kernel skips it. */
    if (fds[MONITOR].revents)
        usleep(YIELD_US);
    if (fds[SIGNALS].revents)
        take_signals(targets);
    if (scope_has_ended(targets->scope, &targets->look_again) || clock_now() >= targets->deadline)
        targets->stopped = true;
    if (!targets->plan.is_probeless)
        discovery_update(targets->discovery, targets->stopped);
    if (targets->stopped)
        return WAIT_STOPPED;
    return fds[INPUT].revents ? WAIT_INPUT : WAIT_AGAIN;
}

const struct binaries *targets_binaries(const struct targets *targets)
{
    return discovery_binaries(targets->discovery);
}

pid_t targets_command(const struct targets *targets)
{
    return targets->command.pid;
}

int targets_follow(const struct targets *targets)
{
    return targets->follow;
}

bool targets_none_obeys(struct targets *targets)
{
    return targets->follow >= 0 && !targets->plan.costly && scope_is_empty(targets->scope);
}

bool targets_mark_again(const struct targets *targets, pid_t pid)
{
    if (targets->follow < 0 || !scope_has(targets->scope, pid) || mark_has(pid, targets->follow))
        return false;
    mark_add(pid, targets->follow, targets->plan.mark_wants);
    return true;
}

void targets_settle(struct targets *targets)
{
    discovery_settle(targets->discovery);
}

void targets_scan_again(struct targets *targets)
{
    discovery_scan_soon(targets->discovery);
}

void targets_name_cgroup(const struct targets *targets, uint64_t id, pid_t pid, char name[PATH_MAX])
{
    cgroup_name(discovery_monitor(targets->discovery), id, pid, name);
}

int targets_explain_none(const struct targets *targets)
{
    const struct target_options *options = targets->plan.options;

    if (options->command)
        return message_error(-ESRCH,
                             "nothing was counted: %s ran no interpreter with vmtally's probes or "
                             "agent; use CPython 3.12 to 3.15 or the one that comes with vmtally, "
                             "or name a patched one with --python. -e time needs neither, from 3.9",
                             options->command[0]);
    return message_error(-ESRCH,
                         "nothing was counted: no interpreter with vmtally's probes or agent ran "
                         "%s; run `vmtally preload` on yours and restart the program, or start it "
                         "on the one that comes with vmtally",
                         options->all ? "meanwhile" : "in those processes");
}

/* After -d, or a failure of ours, the command is left to run to its end. */
static void outlast_command(struct targets *targets)
{
    struct pollfd fds[] = {{targets->signals, POLLIN, 0}, {scope_fd(targets->scope), POLLIN, 0}};

    while (!scope_has_ended(targets->scope, &targets->look_again)) {
        poll(fds, 2, -1);
        take_signals(targets);
    }
}

int targets_finish(struct targets *targets, const struct target_options *options, int error)
{
    int status = error ? target_failure_status(options) : STATUS_OK;

    if (!targets)
        return status;
    discovery_close(targets->discovery);
    if (targets->command.released)
        outlast_command(targets);
    if (targets->command.pid) {
        int its_status = command_wait(&targets->command);

        if (!error || targets->command.refused)
            status = its_status;
    }
    scope_close(targets->scope);
    if (targets->signals >= 0)
        close(targets->signals);
    free(targets);
    return status;
}
